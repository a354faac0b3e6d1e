# The study of the blog post "I Trained 60 Models to Find Out Where Activity Recognition Actually Fails".
format: 1
title: Global against per-subject normalisation on UCI HAR

about:
  description: >-
    Does a network recognise a new person's activities better if each person's sensor readings are
    scaled by their own statistics? This repeats the experiment of the blog post "I Trained 60 Models
    to Find Out Where Activity Recognition Actually Fails". Each person is left out of training in turn.
  datasets:
    uci_har: {title: UCI HAR, description: A unit is 2.56 seconds from a phone worn at the waist.}
  models:
    cnn_global: {title: Global scaling, description: a CNN with one scale for everyone.}
    cnn_per_subject: {title: Per-person scaling, description: the same CNN with a scale for each person.}

models:
  cnn_global:
    kind: cnn
    normalisation: global
    blocks: &blocks
      - {channels: 32, kernel: 5, pool: 2}
      - {channels: 64, kernel: 5, pool: 2}
      - {channels: 64, kernel: 3}
    class_weights: none
    validation: none
    max_epochs: 10
  cnn_per_subject:
    kind: cnn
    normalisation: per_subject
    blocks: *blocks
    class_weights: none
    validation: none
    max_epochs: 10

analyses:
  recognition:
    kind: scores
    status: confirmatory
    metrics: [accuracy, macro_f1, errors, recall, pair_errors, pair_error_share]
  subjects:
    kind: scores
    status: confirmatory
    metrics: [subject_mean, subject_std, subject_worst, subjects_perfect]
  normalisation:
    kind: differences
    status: confirmatory
    pairs:
      - [cnn_per_subject, cnn_global]
    metrics: [accuracy, macro_f1, subject_mean, subject_worst, subjects_gained, subjects_lost]

conventions:
  network:
    basis: ours
    note: >-
      The post gives no settings beyond a three-layer 1D CNN. The layers, Adam's settings, the seed
      and ten epochs on all 29 other subjects are ours, chosen once for their cost on two cores, so
      its scores are not expected to match to the digit.
  per-subject-statistics:
    basis: ours
    note: >-
      Per-subject normalisation scales each channel by its mean and standard deviation over all of
      that subject's windows. For the test subject, it uses that subject's unlabelled data.
  spread:
    basis: ours
    note: The standard deviation across subjects divides by n.

datasets:
  uci_har:  # UCI 240, by Anguita, Ghio, Oneto, Parra and Reyes-Ortiz. Cite it; no commercial use
    kind: uci_har
    ids: shown
    labels: [WALKING, WALKING_UPSTAIRS, WALKING_DOWNSTAIRS, SITTING, STANDING, LAYING]
    split: {rule: leave_one_subject_out}
    source:
      url: https://archive.ics.uci.edu/static/public/240/human+activity+recognition+using+smartphones.zip
      files:
        activity_labels.txt: f6e6b292704438261f0283b2a82659ab0661447dc16520938bdf379ed1bf8de0
        test/Inertial Signals/body_acc_x_test.txt: c07eb8ee8c76eafcd94b42111082700e10f4956b769fbbb0d5413c14f38774fa
        test/Inertial Signals/body_acc_y_test.txt: 0ed0057b41f6870b16a6953ef17f6d42bc5542fa304319fb6b7f424dd3380f0b
        test/Inertial Signals/body_acc_z_test.txt: a2b58317137533bdbf2342bf301ae854c15b1168259cc7b582c2dd131e3d81d5
        test/Inertial Signals/body_gyro_x_test.txt: fb4f27f13e4e08055043f34ed52f6d8bbe8ebce7dff9475ff92be03b3d3f607c
        test/Inertial Signals/body_gyro_y_test.txt: d2501166b2b1f645b51f722fcf31f3aa1e9a3edae18d49322612f37b4495cb80
        test/Inertial Signals/body_gyro_z_test.txt: 90a18ce534be0dfc616cefdac9874e2ea599ae20421cd161361c2a33f40cfa5e
        test/Inertial Signals/total_acc_x_test.txt: ea71c339c828561bc1dc6f7301a54aeb7e61e6312cb2387ebaea832ffd04203d
        test/Inertial Signals/total_acc_y_test.txt: 32692c617b40c16e020bf059a316bd6bf3a63d771f030dfc5fa4003f390b6f67
        test/Inertial Signals/total_acc_z_test.txt: 622ddf1d9532fbe340472074ef1edd1a2f58aa332682542bb36a8c03c9ba9e04
        test/subject_test.txt: 63b8c577f4a85431c06bd87f6384608c90a9f72f05c7956dd21255dc63515c07
        test/y_test.txt: 2a94cb53ca46b956c1b2aebd4a09a72badd8a8e9ea9cdfe9f31b3306a08666bb
        train/Inertial Signals/body_acc_x_train.txt: 89f7bf5e360384804439d00f463dd2f717c452c683cac6c0a09b1a191d8ce4a2
        train/Inertial Signals/body_acc_y_train.txt: 4775a586a5a1acc6706edee08c685835daea7bc1d9274e7e7e8d660fea173944
        train/Inertial Signals/body_acc_z_train.txt: 9155718981ff1331dcd2d30aee545905ffba71af9ece5a08d6dfdeeb7d2ec4fb
        train/Inertial Signals/body_gyro_x_train.txt: 423f6806f09059de3c1f443cf1d04a3c3907dc7ee17b5d296ed775b07aa6cde6
        train/Inertial Signals/body_gyro_y_train.txt: 42419d8aaefd1a319561998defb167bfa57f7e51d656b6012d5a59c0b10f5260
        train/Inertial Signals/body_gyro_z_train.txt: 05bc629faee918b0f5b99cd2e68f860c785889627ec8efeb85c29282f3963988
        train/Inertial Signals/total_acc_x_train.txt: 41a7fe1da7b529cc6c2c3d7df97c98752bea74d7a142673dd59c7820fad3b5e6
        train/Inertial Signals/total_acc_y_train.txt: 03bd3a80c0c04bf354597ad62920158b4b6605e157d856a1aab9abb357d40c5d
        train/Inertial Signals/total_acc_z_train.txt: 5be3b593f88d49bb8f740c1c41379fc928ea8608d706594ebbba81cd800a5a33
        train/subject_train.txt: 66e1e2fbe9b396fa5155f531dc3348c803f503be663e2318772d49947db9153a
        train/y_train.txt: 415b3357e2e2d5e70a45c781947c6bdd80e0410a579d862eedcd6bbce3c694ef
