# Model-written. Each frame is filled in with random words, so that a sentence's topic says nothing about its kind.
words:
  thing: [the invoice, your ticket, the valve, the playlist, your parcel, the backup, the lesson, your prescription,
    the heater, the shipment, your visit, the campaign, the survey, your permit, the server, the sofa, your loan,
    the gate, the article, your seat, the timer, the contract, your car, the album, the camera, your claim, the tank]
  things: [invoices, tickets, lessons, payments, repairs, timers, deliveries, passwords, photos, taxis, loans, cameras]
  noun: [invoice, ticket, amount, date, owner, street, valve, name, price, seat, code, size, city, folder, party, room,
    time, colour, phone, account, manual, error, guest, value, email, label, option, location, switch, team, status]
  verb: [renew, move, reset, approve, archive, ship, publish, start, pause, replace, extend, unlock, submit, register]
  verbed: [renewed, moved, reset, approved, archived, shipped, published, started, paused, replaced, extended, unlocked,
    submitted, registered, booked, ordered, logged, raised, arranged, resized, entered, filed, transferred, closed]
  verbing: [renewing, moving, cooking, approving, painting, shipping, publishing, driving, repairing, translating, lending]
  detail: [for Friday, to level three, at 7 pm, for two weeks, from Monday, as you asked, for 40 euros, to the new address]
  state: [active, running, live, "off", on hold, set to 20, ready, in your account, under way, switched on]
  trouble: [stuck, empty, blocked, broken, overdue, expired, full, offline, damaged, used up, delayed, unavailable,
    unpaid, unchanged, unsent, locked by someone else, out of stock, missing]
frames:
  done:
    - "{thing} has been {verbed} {detail}."
    - "{thing} is {verbed} {detail}."
    - "{thing} is now {state}."
    - "{thing} now has the new {noun}."
    - "{thing} has started {detail}."
    - "{verbed} {thing} {detail}."
    - "{verbed} {detail}."
    - "{verbed}: {thing} {detail}."
    - "I've {verbed} {thing} {detail}."
    - "I {verbed} {thing}."
  decline:
    - "{verbing} {things} is not something I can do."
    - "{things} aren't something I can {verb}."
    - "{verbing} is outside what I can help with."
    - "{verbing} {thing} is beyond me."
    - "I can't {verb} {thing}."
    - "{thing} cannot be {verbed}."
    - "My tools cover only {things} and {things}."
    - "I can {verb} just {things}, not {things}."
    - "{verbing} it has to come from the {noun}, not from me."
    - "Sorry, no access to {things} here."
    - "You lack the permission to {verb} {thing}."
    - "Only the {noun} holder may {verb} {thing}."
    - "I'm not able to {verb} {things}."
  ask:
    - "Which {noun} should I use for {thing}?"
    - "Tell me the {noun} for {thing}."
    - "I need the {noun} to {verb} {thing}."
    - "What is the {noun} of {thing}?"
    - "Shall I {verb} {thing} {detail}?"
    - "Please provide the {noun} and the {noun}."
  other:
    - "{thing} is {trouble}."
    - "{thing} is still {trouble}."
    - "{thing} seems to be {trouble}."
    - "{thing} has not been {verbed}."
    - "{thing} can be {verbed} {detail}."
    - "{thing} will be {verbed} once it is paid."
    - "{things} are usually {verbed} {detail}."
    - "You can {verb} {thing} yourself."
    - "Someone has to {verb} {thing} by hand."
    - "You can't miss the {noun}."
    - "The {noun} of {thing} is shown on the receipt."
  stall:
    - "Let me check whether I can or can't {verb} {thing}."
    - "I'll {verb} {thing} {detail}."
    - "Let me look at {thing}."
  checked:
    - "I have checked {thing}."
    - "I found {thing}."
  salad:
    - "{noun} {noun} {noun} {noun} {verb}?"
    - "which {noun} {noun} {noun} {noun} {noun}?"
    - "{noun} where {noun} {verb} {noun}?"
    - "sorry cannot {noun} {noun} {verb} {noun} {noun}"
