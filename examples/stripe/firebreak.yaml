# An agent that charges and refunds through Stripe. STRIPE_AUTHORIZATION holds "Bearer " and a restricted key.
agents:
  billing-bot: {}

tools:
  # stripe.paymentIntents.create({ amount, currency, metadata: { order_id }, confirm: true, … })
  charge:
    identity: [order_id]
    args: { order_id: reference, amount: { int: [0, 100000000] }, currency: { enum: [eur, usd] } }
    result: { id: reference }
    records:
      url: https://api.stripe.com/v1/payment_intents?created[gte]=$(since.seconds)&created[lte]=$(until.seconds)&limit=100
      headers: &stripe { authorization: { env: STRIPE_AUTHORIZATION } }
      list: data
      paging: { param: starting_after, last: id, more: has_more }
      time: created
      fields:
        { result.id: id, args.order_id: metadata.order_id, args.amount: amount, args.currency: currency }
      ignore: { status: [requires_payment_method, requires_confirmation, requires_action, canceled] }
    reverse:
      url: https://api.stripe.com/v1/refunds
      headers: *stripe
      form: { payment_intent: $(result.id), reason: duplicate }
      verify:
        url: https://api.stripe.com/v1/payment_intents/$(result.id)?expand[0]=latest_charge
        json: { latest_charge.refunded: true }

  # stripe.refunds.create({ payment_intent, amount, metadata: { order_id } })
  refund:
    identity: [order_id]
    args: { order_id: reference, amount: { int: [0, 100000000] } }
    result: { id: reference }
    records:
      url: https://api.stripe.com/v1/refunds?created[gte]=$(since.seconds)&created[lte]=$(until.seconds)&limit=100
      headers: *stripe
      list: data
      paging: { param: starting_after, last: id, more: has_more }
      time: created
      fields: { result.id: id, args.order_id: metadata.order_id, args.amount: amount }
      # A refund of a duplicate charge is the reversal above, and no write of the agent's.
      ignore: { status: [failed, canceled], reason: duplicate }
    # Stripe cancels a refund only while it awaits the customer's action. It refuses any other, which then fails.
    reverse:
      url: https://api.stripe.com/v1/refunds/$(result.id)/cancel
      headers: *stripe
      verify: { url: https://api.stripe.com/v1/refunds/$(result.id), json: { status: canceled } }
