# BANKING77 (Casanueva et al., 2020; CC BY 4.0): which of 77 intents a customer's query has.
# Keep the models that you want, set their ids and today's prices, and amend before the first run.
format: 1
title: Intents of banking queries
datasets:
  banking77:
    kind: table
    path: banking_data/test.csv
    source:
      url: https://github.com/PolyAI-LDN/task-specific-datasets/archive/57ec275d8078af65b7731c2a98be812d844a6d6b.zip
      files:
        banking_data/test.csv: d12d6e3bc4c3103966ae786dc435913c0c563dfa328f5a3646d0e62cfeeb474d
        banking_data/train.csv: b06e26ac675513959a63135f11b94ea7786ed02da65db93a5650d8838cbc664b
    fields: {truth: category, inputs: text}
    expected_units: 3080
    benchmark: {per_label: 10}  # of 40; leave it out to ask about all
    labels: [
      activate_my_card, age_limit, apple_pay_or_google_pay, atm_support, automatic_top_up,
      balance_not_updated_after_bank_transfer, balance_not_updated_after_cheque_or_cash_deposit,
      beneficiary_not_allowed, cancel_transfer, card_about_to_expire, card_acceptance,
      card_arrival, card_delivery_estimate, card_linking, card_not_working,
      card_payment_fee_charged, card_payment_not_recognised, card_payment_wrong_exchange_rate,
      card_swallowed, cash_withdrawal_charge, cash_withdrawal_not_recognised, change_pin,
      compromised_card, contactless_not_working, country_support, declined_card_payment,
      declined_cash_withdrawal, declined_transfer, direct_debit_payment_not_recognised,
      disposable_card_limits, edit_personal_details, exchange_charge, exchange_rate,
      exchange_via_app, extra_charge_on_statement, failed_transfer, fiat_currency_support,
      get_disposable_virtual_card, get_physical_card, getting_spare_card, getting_virtual_card,
      lost_or_stolen_card, lost_or_stolen_phone, order_physical_card, passcode_forgotten,
      pending_card_payment, pending_cash_withdrawal, pending_top_up, pending_transfer,
      pin_blocked, receiving_money, Refund_not_showing_up, request_refund,
      "reverted_card_payment?", supported_cards_and_currencies, terminate_account,
      top_up_by_bank_transfer_charge, top_up_by_card_charge, top_up_by_cash_or_cheque,
      top_up_failed, top_up_limits, top_up_reverted, topping_up_by_card,
      transaction_charged_twice, transfer_fee_charged, transfer_into_account,
      transfer_not_received_by_recipient, transfer_timing, unable_to_verify_identity,
      verify_my_identity, verify_source_of_funds, verify_top_up, virtual_card_not_working,
      visa_or_mastercard, why_verify_identity, wrong_amount_of_cash_received,
      wrong_exchange_rate_for_cash_withdrawal]
instruction: A customer of a bank sent this query. Which one intent does it have?
representations:
  zero_shot: {template: "Query: {text}"}
  one_shot:
    template: "Query: {text}"
    examples: {path: banking_data/train.csv, per_label: 1}
models:
  jev:
    kind: jev
    model: jev-1.13.0
    question: intent
    representation: [zero_shot, one_shot]
    probabilities: {tolerance: 0.05, invalid: exclude}  # its probabilities have two decimals
    prices: {input: 0.042, output: 0}
  claude:
    kind: claude
    model: claude-sonnet-5
    representation: [zero_shot, one_shot]
    prices: {input: 2, output: 10}
  gpt:
    kind: openai
    model: gpt-4.1-mini-2025-04-14
    representation: [zero_shot, one_shot]
    parameters: {temperature: 0}
    prices: {input: 0.4, output: 1.6}
  flan_t5:
    kind: local
    model: google/flan-t5-small
    revision: 0fc9ddf78a1e988dac52e2dac162b0ede4fd74ab
    representation: [zero_shot, one_shot]
    max_input_tokens: 4096
