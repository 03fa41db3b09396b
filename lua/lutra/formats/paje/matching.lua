-- Matches sends with receives by MPI's rule: a receive takes the earliest send that fits it.
local lutra = require "lutra"

local CHANNEL = { "src", "dst", "tag" }

---@param sends lutra.Table
---@param receives lutra.Table # with no wildcards
---@return lutra.Table # those, with the row of the send that each takes as `taken`
local function in_order(sends, receives)
  local numbered =
    sends:over(CHANNEL, "nth = count()"):select("src", "dst", "tag", "nth", "taken = row()")
  return receives
    :over(CHANNEL, "nth = count()")
    :join(numbered, { "src", "dst", "tag", "nth" })
    :drop "nth"
end

---@param queues table
---@param dst integer
---@param src? integer
---@param tag? integer
---@return { first: integer, [integer]: integer } # the rows of the sends that such a receive may take
local function queue_of(queues, dst, src, tag)
  local key = string.pack("jjj", dst, src or -1, tag or -1)
  queues[key] = queues[key] or { first = 1 }
  return queues[key]
end

---What a wildcard takes depends on every receive before it, so this goes row by row.
---@param sends lutra.Table
---@param receives lutra.Table # all those of the ranks that use wildcards
---@return lutra.Table # those, with `taken`
local function with_wildcards(sends, receives)
  local queues, is_taken, taken = {}, {}, lutra.builder { "taken:int" }
  local candidates = sends:with("number = row()"):semi_join(receives, "dst")
  for _, number, src, dst, tag in candidates:rows("number", "src", "dst", "tag") do
    table.insert(queue_of(queues, dst, src, tag), number)
    table.insert(queue_of(queues, dst, src, nil), number)
    table.insert(queue_of(queues, dst, nil, tag), number)
    table.insert(queue_of(queues, dst, nil, nil), number)
  end
  for _, src, dst, tag in receives:rows("src", "dst", "tag") do
    local queue = queue_of(queues, dst, src, tag)
    while is_taken[queue[queue.first]] do
      queue.first = queue.first + 1
    end
    local number = queue[queue.first]
    if number then
      is_taken[number] = true
    end
    taken:add(number)
  end
  return receives:beside(taken:finish())
end

---A send that a receive seems to take may have gone to a receive that left no trace. Then the sends outnumber
---the receives, and a match is sure only if no later send had been made by then. A receive with no
---send before it shows that a send left no trace, and then no match on its channel is sure.
---@param sends lutra.Table
---@param receives lutra.Table # with `taken`
---@param unseen lutra.Table # `dst`: the ranks that may have such receives
---@return lutra.Table # those, in which `taken` is null unless it is sure
local function only_sure(sends, receives, unseen)
  local left = sends:with("taken = row()"):semi_join(unseen, "dst"):anti_join(receives, "taken")
  local times = sends:select("sent = place", "later = null(place)")
  if #left > 0 then
    times = sends
      :over(CHANNEL, "later = next(place)")
      :join(left:group(CHANNEL, "has_surplus = true"), CHANNEL)
      :select("sent = place", "later = if has_surplus then later end")
  end
  local timed = receives:beside(times:pick(receives, "taken"))
  local lacking = timed:where "not (sent < place)"
  if #lacking > 0 then
    timed = timed:over(CHANNEL, "taken = if whole(count(not (sent < place))) == 0 then taken end")
  end
  return timed:with "taken = if not (later < place) then taken end"
end

---After lost lines the order of the messages is unknown, so those stay unmatched.
---@param ends lutra.Table # is_send, src, dst, tag, bytes, call, losses, and `place`, which grows along the file
---@param unseen lutra.Table # `dst`: the ranks that may have receives which are not among the ends
---@return lutra.Table # src, dst, tag, bytes, and the calls that `send` and `receive`, of which one may be null
return function(ends, unseen)
  ends = ends:select("is_send", "src", "dst", "tag", "bytes", "call", "losses", "place"):drop "raw"
  local sends, receives = ends:where "is_send", ends:where "not is_send"
  local before_loss = receives:where "losses == 0"
  local wild = before_loss:where("not (src and tag)"):group "dst"
  local matched = in_order(sends, before_loss:anti_join(wild, "dst"))
  if #wild > 0 then
    matched = matched:concat(with_wildcards(sends, before_loss:semi_join(wild, "dst")))
  end
  matched = only_sure(sends, matched, unseen)
  local alone = matched:where("not taken"):concat(receives:where "losses > 0")
  return sends
    :select("src", "dst", "tag", "bytes", "send = call", "taken = row()")
    :join(matched:where("taken"):select("taken", "receive = call"), "taken")
    :concat(alone:select("src", "dst", "tag", "receive = call"))
end
