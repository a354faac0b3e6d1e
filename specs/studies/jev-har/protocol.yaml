# The study of O. Konak, "More Features Are Not More Evidence", arXiv 2609.36154.
format: 1
title: Training-free activity recognition with Jev

about:
  description: >-
    Can a language model tell what a person is doing from five seconds of a motion sensor, with no
    training? This is the study of O. Konak, "More Features Are Not More Evidence" (arXiv
    2609.36154), which sets such models against classifiers that are trained for the task.
  datasets:
    wisdm: {title: WISDM, description: A unit is five seconds from a smartwatch.}
    uci341: {title: UCI341, description: A unit is five seconds from a phone worn at the waist.}
    pamap2: {title: PAMAP2, description: A unit is five seconds from a sensor on the hand.}
  models:
    jev: {title: Jev, description: a hosted model that picks one of the given labels.}
    claude: {title: Claude, description: a hosted language model.}
    rf: {title: Random forest, description: trained on R2's features of the other subjects.}
    svm: {title: SVM, description: a support vector machine on the same features.}
    cnn: {title: CNN, description: a convolutional network trained on the signal itself.}
  representations:
    R1: {description: the model is shown 20 summary statistics of the signal.}
    R2: {description: it is shown those and 12 more numerical features.}
    R3: {description: "it is shown a description in prose, followed by R2's features."}

instruction: >-
  The input describes five seconds of three-axis accelerometer data from one person.
  Which one activity was the person performing?

thresholds: {dataset: wisdm}

models:
  jev:
    kind: jev
    model: jev-1.13.0
    representation: [R1, R2, R3]
    prices: {input: 0.042, output: 0}
    probabilities: {tolerance: 1e-6, invalid: exclude}
  claude:
    kind: claude
    model: claude-sonnet-5
    representation: [R1, R2, R3]
    prices: {input: 2, output: 10}
  rf:
    kind: sklearn
    estimator: RandomForestClassifier
    features: R2
    parameters: {n_estimators: 500, max_features: sqrt, class_weight: balanced}
    seed: 2026
    reproduce: true
    probabilities: {tolerance: 1e-9}
  svm:
    kind: sklearn
    estimator: SVC
    features: R2
    standardise: true
    parameters: {kernel: rbf, C: 1.0, gamma: scale, class_weight: balanced}
  cnn:
    kind: cnn
    blocks:
      - {channels: 64, kernel: 5, pool: 2}
      - {channels: 128, kernel: 5, pool: 2}
      - {channels: 128, kernel: 3}
    normalisation: global
    class_weights: balanced
    learning_rate: 1e-3
    weight_decay: 1e-4
    batch_size: 128
    max_epochs: 100
    validation: next_subject
    patience: 10
    seed: 2026

scoring:
  ece: {bins: 10, closed: left}
  nll: {floor: 1e-12}
  bootstrap: {replicates: 10000, seed: 2026}

analyses:
  recognition:
    kind: scores
    status: confirmatory
    metrics: [accuracy, macro_f1]
  probability_audit:
    kind: scores
    status: confirmatory
    metrics: [valid_vectors, invalid_vectors, argmax_disagreements, argmax_accuracy, brier, nll,
              nll_floored, ece, aurc, mean_confidence]
  operations:
    kind: scores
    status: confirmatory
    metrics: [latency_median, latency_p95, latency_max, cost_usd, cost_per_1000]
  comparisons:
    kind: differences
    status: confirmatory
    pairs:
      - [jev/R2, jev/R1]
      - [jev/R3, jev/R2]
      - [jev/R3, jev/R1]
      - [jev/R1, claude/R1]
      - [jev/R2, claude/R2]
      - [jev/R3, claude/R3]
      - [rf, jev/R3]
      - [rf, svm]
  confidence:
    kind: scores
    status: diagnostic
    metrics: [confidence_auroc]
  error_overlap:
    kind: overlap
    status: diagnostic
    reference: rf
  fusion:
    kind: fusion
    status: post_hoc
    base: rf
    other: jev/R3
    steps: 20

deviations:
  r3-keeps-r2:
    reason: >-
      In the paper, R3 was first meant to be prose alone. Its Claude run sent the R2 values after
      the prose by mistake, and its Jev run was then made to match. This protocol sends both, so
      R3 minus R2 mixes the effects of wording, repetition and length.

conventions:
  uci341-segments:
    basis: inferred
    note: >-
      UCI341 segments follow labels.txt, with rows counted from 1 and both ends included. Each is
      resampled whole and then cut. One of n samples gives (n - 1) // 250 windows.
  feature-order:
    basis: inferred
    note: >-
      Mean, standard deviation, minimum, maximum and energy for each of x, y, z and magnitude; then
      the dominant frequencies, entropies, correlations and signal magnitude area.
  fitting:
    basis: inferred
    note: Models are fitted on windows in file order, and every fold's forest has the same seed.
  bootstrap-draws:
    basis: inferred
    note: >-
      Draws are numpy.random.default_rng(seed).integers(0, S, (replicates, S)) over the S subjects
      in ascending order, started afresh for each dataset.
  prompts:
    basis: ours
    note: >-
      The paper's prompts are not public. The instruction, feature names, R3's prose, its 20
      qualified quantities and the order of requests are ours, so Jev's and Claude's scores are not
      expected to match to the digit.
  cnn-details:
    basis: ours
    note: >-
      The CNN's seed, its `same` padding, the place of its pooling layers and its validation
      measure (class-weighted loss) are ours, so its scores are not expected to match to the digit.

datasets:
  wisdm:  # UCI 507, by Weiss. CC BY 4.0
    kind: wisdm
    ids: shown
    labels: [walking, jogging, stairs, sitting, standing, typing, teeth, soup, chips, pasta,
             drinking, sandwich, kicking, catch, dribbling, writing, clapping, folding]
    windows: {seconds: 5, rate_hz: 20, max_gap_ms: 500}
    benchmark: {rule: v2, per_label: 50}
    split: {rule: leave_one_subject_out}
    source:
      url: https://archive.ics.uci.edu/static/public/507/wisdm+smartphone+and+smartwatch+activity+and+biometrics+dataset.zip
      files:
        data_1600_accel_watch.txt: 7e33d2cb6ad0c9ee3afcb3d6a93fc2168b5a8f21e329afec874c95e05e5a0ed3
        data_1601_accel_watch.txt: bb25df1393cdee4976c276faf691647ab6d7bb9caa0534677f15a4a5c0e797c6
        data_1602_accel_watch.txt: 7bf0d0adf65b8fa21f0d88325f26ce526ab1746fbde568305e86d31cf14f0d47
        data_1603_accel_watch.txt: 758600c05e77a70517b800825c8f7ddabad5c80b112409ef50dbc93b320f9262
        data_1604_accel_watch.txt: b9d5e763b15d5a533337e90d00420d3522ce9e2c0984a48e8e31de9caba1cad5
        data_1605_accel_watch.txt: d13ce7fbd1a1976b763eed90584975a9647d96a6252f12adb988e68e806705f3
        data_1606_accel_watch.txt: 4cdb2f4deb28e2ba1337102601886c32de0f734c97e28032e1820d424d6da707
        data_1607_accel_watch.txt: 0a9f8cc4f2b57b7bd9d351efb564b81a4e6a5946cff2ef38b699a6f7260448f7
        data_1608_accel_watch.txt: 0a3f0288f184e80bc16ed21a3764de22de26f8b28cbfbb08289dd6f0baa87f77
        data_1609_accel_watch.txt: fcb1b871cf819228a2b5ca98054eb17d5ec54e84b04343f4505d6ef7b443ad09
        data_1610_accel_watch.txt: f2ffee355de8d2d6eb7d5a8b385acc1d44e6d81cdcee8963925b8f633eb69e22
        data_1611_accel_watch.txt: 4d3255b5d2860a7676701c82289df78f4ea249c4b0b36887a7abbb9544fd4c7d
        data_1612_accel_watch.txt: e2d96fdfe1fa13a66231566ea1037fe818ce8d44ce2ce81aad8e565c4950b8ea
        data_1613_accel_watch.txt: 2b51c287721465cfd2e56041d870fd3711a2746af5c03d6c926ea6016cd9d683
        data_1614_accel_watch.txt: 8b89f7a6b83225cb9408ff657cca2af050cd659a75276cba997784224f56cd74
        data_1615_accel_watch.txt: d4bee87f323475eb1c7d06f75d29db724427311468a4e6f4519da0b679ec4218
        data_1616_accel_watch.txt: 0b2e1bb16c8ab4c2d24d5a6564330c931f708b347b0aa395dd57d28a9ccbfdb4
        data_1617_accel_watch.txt: 525274f82e0a18d4d2366ce7b8a12fd3f2ed402e57d42052d2c9a4cbad03b9b7
        data_1618_accel_watch.txt: 10f97d6b5d71db533addff8845925ec9e6b4ad2ad47510b35f46e9f75de56b1c
        data_1619_accel_watch.txt: f672a722c93d13eb3f8b0ce8837a7d9cf432bcbd276443bc307fdaa6dd05d6a4
        data_1620_accel_watch.txt: b82006bd177996455deba313c0576f6d76b15b0d87bd38c84a2407797ea82676
        data_1621_accel_watch.txt: f5d4d1d3dbd61b5cea06aca6159bffe9ed4e5e7d78f02bd708e58da283f2b0d3
        data_1622_accel_watch.txt: 8d5accd847b07766222df60eac3206b953279204b176fd2ed29c2d46270c19ff
        data_1623_accel_watch.txt: 5a7fb8d35e540b870d995d73983502d77c27cab534e7cc82bc2f3fe307047855
        data_1624_accel_watch.txt: f495f470806c30cd2ded5d691d195ab5c9a6ff8aafe6a6f90403e8ceeda45544
        data_1625_accel_watch.txt: 1c9a2c54543335290605aaa15314db2692130d11f40afbd073ee7f298a5b3b4b
        data_1626_accel_watch.txt: 039cf23d3cf60df03da7d47412f7852745db6c0c73066e090cc14a30d290f233
        data_1627_accel_watch.txt: 61b2a321287a65e030e7b400c794fc59940c6f45bc391a2f4f18d0284c8cc295
        data_1628_accel_watch.txt: 454a2cbf6b91170ddc6dd67db594c9407974288026c739cc71edd22877c438d9
        data_1629_accel_watch.txt: 0ac400b7612e6f2a7e3676e7e55ebaf865d7e924f9da5c085a3f8a240724a16a
        data_1630_accel_watch.txt: 47cb1d8a93851b837ee66ad1b4e1db90582d1c9543e211d9d86d89c32093155e
        data_1631_accel_watch.txt: 5448d020750d4c4314d4d9283b39f4c60f5407de4c4f969704d67af7adcff331
        data_1632_accel_watch.txt: 681e5de3d1f213c4b78a6fe2fca9a5cf4845a1065fb4dc4a7908e404c12fa4f9
        data_1633_accel_watch.txt: 3d42cfd24a24b0475c91d089e85bd5209277cf25cbf106224ca5d25088c50585
        data_1634_accel_watch.txt: a935ac1f03e18404a2cd71ee7b58fcf1741038ebe84c8a1a4fbd72210c26d548
        data_1635_accel_watch.txt: 2fbfc9888815282895e01217a043c06185e1406ed51dc1dc239f34339e6ed35b
        data_1636_accel_watch.txt: eb274e0b4f6426cf12138cd1f445efe44d7337fb5ec7dab8b42ba801ee87c622
        data_1637_accel_watch.txt: 0b81452f6ecf644ee5c2be5ab7fdf45f2e0ca93b829e12d0a20961866c55cf99
        data_1638_accel_watch.txt: 6dad3063c3f772e5f48b256828fdb74a1d1760e47b8d2d4fee344e22c36b04b4
        data_1639_accel_watch.txt: a568bb5c91c9dc453b48c3f41b81ad9be970eca4d92042e9d6f612bf5d363715
        data_1640_accel_watch.txt: d82e650dda0e3a79e525afe0603abc8a0dc48a7db5c46d146d7667d723281fdc
        data_1641_accel_watch.txt: 0e544d693424de4555f0e99a071ea2af6c20d718b657db22254277be5c61bcb4
        data_1642_accel_watch.txt: 0f8e6cfccf61a880fec626701783e7c8b5fad3b91848eed1f6a21764347423c7
        data_1643_accel_watch.txt: 84d704d959d4a019e221f983089aea5042d4e8501ac19653fd5f6ea91dbc664a
        data_1644_accel_watch.txt: aa3fa2e94788a5b2bd9ea7271c5d6d7235842a3bda310d7dd33cdd6c7f540df8
        data_1645_accel_watch.txt: d93c10685c729943beb253e4321ba322b19c98ae075b8dd700e8a92b92513483
        data_1646_accel_watch.txt: 0d0e5874866833fe31656d771f463f4ac62db2f593c302d0e5dfa08cd0a435c1
        data_1647_accel_watch.txt: 009b281bc50bf654807276ec40d4f81a99982737892b51ca1dcc3bf248ca824f
        data_1648_accel_watch.txt: 64479901c1bf1326d776f3622da32d374c6a7360f3d572a9a7b5e049908dd729
        data_1649_accel_watch.txt: bd0ec6c7875de427b3733b622b1c9b4db0182c9c5b5d767204dbf2fee9c8681c
        data_1650_accel_watch.txt: f240447653e132b2f9e2948a2b1010628a724834e0744cd7965b57bc7972ce0c

  uci341:  # UCI 341, by Reyes-Ortiz, Oneto, Samà, Parra and Anguita. Cite it; no commercial use
    kind: uci341
    ids: shown
    labels: [WALKING, WALKING_UPSTAIRS, WALKING_DOWNSTAIRS, SITTING, STANDING, LAYING]
    windows: {seconds: 5, rate_hz: 20, kaiser_beta: 5.0}
    benchmark: {rule: v2, per_label: 50}
    split: {rule: leave_one_subject_out}
    source:
      url: https://archive.ics.uci.edu/static/public/341/smartphone+based+recognition+of+human+activities+and+postural+transitions.zip
      files:
        RawData/acc_exp01_user01.txt: 75b2be56e5aaf0476cf7ecb6c53cc48093dafb490f98ec6f5ae21b466a32f97c
        RawData/acc_exp02_user01.txt: 4d2d252ae1749e49148516fdb8fbc858ca475cbed3e8e4530dd078ca93e08b20
        RawData/acc_exp03_user02.txt: 98aa73a7a0bf5059f646c0a52bf067f00d80d4f2b699ff2fef3dd661f5b8d136
        RawData/acc_exp04_user02.txt: 86fba4a4b9d1a317e65045494c7dda3f6fcd1cf740781a872876d7b455eb8878
        RawData/acc_exp05_user03.txt: 1fabf6544f10df337bdf15c153d1ec6debd922bb5da439afe27b0eab638e0b07
        RawData/acc_exp06_user03.txt: d334f1134a47e9b817d8b251fe14cf4c94ab56f1a21ddf5876b436d0f3cec80c
        RawData/acc_exp07_user04.txt: f839f3c3b76aa772c2b502fdafe0ce8e04caad9bdcc4a8ddc9d400ff477d576c
        RawData/acc_exp08_user04.txt: bf876ebd0f87cc07e2fdfd9812cc5a2e2b85933306376f3a6c8d55f39d0c97f6
        RawData/acc_exp09_user05.txt: 3854c09a84a24e54047f7193f67549c0adf2c5eedafb291530bd20f59390a3a0
        RawData/acc_exp10_user05.txt: 6b7d07798654a3d3f319cb3c283094f3ec617238f6a0fc29024d831fab4738c0
        RawData/acc_exp11_user06.txt: 0f9e2f5320b850518702d75d2f74554e5555ec9a678283948ba0d45a8dbfe0f9
        RawData/acc_exp12_user06.txt: 94dd60be7001aad6f1872d1f1463aa4252f090d1850ee5e28336cd815ed7c206
        RawData/acc_exp13_user07.txt: 28b54d815cd6d6935069e04a22e54833f6d95360d3ba318f28edc4a8f3a6bdc0
        RawData/acc_exp14_user07.txt: cbfd55cc2cb661cb12c5f14231f6adf9487f03175a9d0a6fbeae1ca92240d1c3
        RawData/acc_exp15_user08.txt: 5e6a0306d7f21cae424a53307a616fe6686dca68f5fe5a1f525358958d8e10b6
        RawData/acc_exp16_user08.txt: dcc3486adfc0dffb4472d5cfc4190c9d2d2fce9b8f6c61075ac1066646358a25
        RawData/acc_exp17_user09.txt: cf39125d3351bd61a1331041e81bfd66c20a037d17baba00a3a34a38609df743
        RawData/acc_exp18_user09.txt: 168595dc9864f890446e9ebf7790e113c4e869124655f986c57d2e7fc33c6544
        RawData/acc_exp19_user10.txt: a081d13d40f981995e59d400eef08c857ea019fbf559155a2b76da56dae616d6
        RawData/acc_exp20_user10.txt: 59cc39ed6448a394dae27b784dcdf646fcdb105b0320d2b5e6b38cbf43b42cd3
        RawData/acc_exp21_user10.txt: 23f03a8726e610f645053e15fe078fc4fda7bc6c1e9d1a28d06c8b06d9ab4382
        RawData/acc_exp22_user11.txt: 30d580192eda9570cd4cb0de30cf2b7bbbe7db64aa1c54191d8f8c15a270d585
        RawData/acc_exp23_user11.txt: dde7e3f57a283dbc0160167988efaa7b90a03be59558d363c5d2b86d5722cea9
        RawData/acc_exp24_user12.txt: 26f0ff34a590647f03122fb5d0ab803010d638be0a3817818d87bb3084b8ac75
        RawData/acc_exp25_user12.txt: 25f65698976bade4df9a7051758d26d0dcb21d5d5e31917b3f1edae3de64ebcd
        RawData/acc_exp26_user13.txt: 1573716d31330d88e4ebcd7b91a75313ec52e7d62f5070b4b149baaf09b125dc
        RawData/acc_exp27_user13.txt: e778cfd4871214e8e4faf0a8ee1c82e95b8ac11a99286b01630ad292fafe3da5
        RawData/acc_exp28_user14.txt: dc43fc577a781911ec62bb61b1d91c67038870974fe87ce89f74e8fa156c5c28
        RawData/acc_exp29_user14.txt: 0e9a01ffb46919a33c8e6a9939865b666460687121a952ce687e70b8d9112afa
        RawData/acc_exp30_user15.txt: 456c3e8c6d5f29615cc3eb75961eb38f60b04440af379ddef7434ad1d997d314
        RawData/acc_exp31_user15.txt: aad1ae5558582691780997f0b1e073647c43f848121c6c2c396b5d5b5729e600
        RawData/acc_exp32_user16.txt: 20ff537129c511f8818082e816360724cfc21f4447a96a11a213db69d7e83ad7
        RawData/acc_exp33_user16.txt: 5d5197beebc0f4d1c866c2b53be982829dddc72b699237e430cd98779cafbbba
        RawData/acc_exp34_user17.txt: 5cbad59e7b77eabcd4fced12691959915562c7ba27538227ca97f35018fcdff5
        RawData/acc_exp35_user17.txt: d54c5d47b1b63f7896b003f62164d205c3646fa5bb685b39b5ab2f36333ff0a7
        RawData/acc_exp36_user18.txt: 43992d858c45f01b2a7270e296dedf511649b7808cbfae6c51e697b79f4dd281
        RawData/acc_exp37_user18.txt: db7bf49d1c0dfe6b25248c66a96f8826f50e3e0fba5ad6cfd5f33d0e51a6343e
        RawData/acc_exp38_user19.txt: 8cfc95e736ef06c97225ad3d3becfea0b8d57b93e81fcc753c063c97ba8b16dd
        RawData/acc_exp39_user19.txt: 392db3bf1a0274cd8006a07b930cc6f0171c54b1f232f1cbf01cb8ae0b23d624
        RawData/acc_exp40_user20.txt: af0c5e6539521bba27100dcf253d5c01fb671e38576c7430fe434bc203dcc2d5
        RawData/acc_exp41_user20.txt: c6497551b9fd040738ee9523029f7899e96ab57e3a07d4a370aa552a5e7a9d1b
        RawData/acc_exp42_user21.txt: 9e4d5c9dff1c98fcbae8475b80f41e2f84c7f13eea6c490e35d1dbdc0e5a211b
        RawData/acc_exp43_user21.txt: 5235c5e3db2bcaa0825a674a9ede0678e65d758a1152c2a7f8c1917332f9e9e9
        RawData/acc_exp44_user22.txt: b92210d6b41faa4d15d42123f22670e0027c90fb890fedf22bb9d33e88441dfc
        RawData/acc_exp45_user22.txt: 5ccafc3c1b7eec85e205e06d8b1246a41e2d9105dc9cd40735664f9460a7fac2
        RawData/acc_exp46_user23.txt: ae82bfa6c66dfd658371d4d43733415658361f50c56f5c4043d5c87994950cde
        RawData/acc_exp47_user23.txt: 8a0e869c3e085b3aef5509d47d85724dd95daed632e33456b9bf431068397e71
        RawData/acc_exp48_user24.txt: 40b274de71914e5b5fc36ebc8fd03d66c7a403215df065dd94214f18326c4f72
        RawData/acc_exp49_user24.txt: 6e169af5ebf204a2f5e6e0a267caa3ab6df80fad6aaab332281893a6a2735db0
        RawData/acc_exp50_user25.txt: d4d47566300c81c7f348d1f687493904df40f7adc300200ecaf83ed2f3ebca63
        RawData/acc_exp51_user25.txt: 11b60409f30af2ba4b188289ed5cc7196eae4052efb30e8f29389706db0f63ee
        RawData/acc_exp52_user26.txt: dac9370ce4c2f508fee7c5f6b9bd20e298cd2b8bdd05c054bad36695944e8932
        RawData/acc_exp53_user26.txt: 11f86a484eb51da181d718d5fc67cc82c7b979a2e5daf4535207026872dd3596
        RawData/acc_exp54_user27.txt: 2d7a393ec162ad2675050a95541e145acb504a09fcb7fbe65a5eb994376967db
        RawData/acc_exp55_user27.txt: a7a11e66f072f0b7d20064240b50711f39496cc5e0d5de078c43156b5bb9963f
        RawData/acc_exp56_user28.txt: d14fee9f9e1c4bfb5ef907f6d80fe8120d101c1586d8774fd605ec6b248f3eb2
        RawData/acc_exp57_user28.txt: 5945c75f9f6d6f769d5a20e4939706ea966aa9b47a027c704ad0c440ae6dafd7
        RawData/acc_exp58_user29.txt: c63cdb2850f54362c587ca9e9a8674220c9e85eddc3b53f2440277c7a6698574
        RawData/acc_exp59_user29.txt: c08645b6f492919f8e46e91436c22497b0c4b08b56c232e15bde766d173cf82f
        RawData/acc_exp60_user30.txt: 9f3a3a058ec3940cc9647331db0c09c5e38197afb3eeb2ce5693ccac5964fbc5
        RawData/acc_exp61_user30.txt: 05ef1ac0a18a6123d82e025295e28548dc9a79fecc495dd076f7012befbb4fc3
        RawData/labels.txt: 1949f448935cf0b5f914405b7111c65e7cdc0427ab517710a04ece7d7dec934e
        activity_labels.txt: e960949dee9733621cbb7d34b50af6996d1e9fc76f6da4be5525918c6d3c1bec

  pamap2:  # UCI 231, by Reiss and Stricker. CC BY 4.0
    kind: pamap2
    ids: shown
    labels: [lying, sitting, standing, walking, running, cycling, Nordic walking, ascending stairs,
             descending stairs, vacuum cleaning, ironing, rope jumping]
    windows: {seconds: 5, rate_hz: 20, max_gap_ms: 500, kaiser_beta: 5.0}
    benchmark: {rule: v2, per_label: 50}
    split: {rule: leave_one_subject_out}
    source:
      url: https://archive.ics.uci.edu/static/public/231/pamap2+physical+activity+monitoring.zip
      files:
        Protocol/subject101.dat: 80b3fffd089c236ae88098df3b906b8d3c67a858023fe4f75045d78612147266
        Protocol/subject102.dat: 468f3c6ba3e6e961f383783665265afbcddbbd33a3a84bba0386b7d0d4e3c632
        Protocol/subject103.dat: 5be64631d085e3efc700728395516da3512ff9de17dab30d253508441a98d3f0
        Protocol/subject104.dat: 7eb272213cbfe11d9e466a2163b6c9c2ed8d2542fc6f08283fd1bf222cac8994
        Protocol/subject105.dat: 7837cfede57fe45ec20d553c6c2b0c498ab324daae23bfd202c0ffea9f71a7f6
        Protocol/subject106.dat: 0da1dda3fa56d75d6413fc9198949d3ebc2102d77574cb5fe0739674687609f2
        Protocol/subject107.dat: a02195e9599eb249f79103912d27eb4f62d8a0f59e4763b0dd8250fee5f3f020
        Protocol/subject108.dat: 81ce6b21b9c1e01dc02099c4f9387699547b08b28b387d09a56e0cb0a8af22fc
        Protocol/subject109.dat: 5109d5cd8334769566b4ae602adf3e5f4bb7b9ee8ca678f0c481d333114b07c7
