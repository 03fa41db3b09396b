-- A crash can leave zeros in the place of a packet's events, and those would read as events of the first class.

---@param events lutra.Table
---@return lutra.Table # with `is_zero`
local function with_zeros(events)
  return events:with("is_zero = match(raw, $zeros) ~= nil", { zeros = "^\0+$" })
end

---Zeros are a valid event only at the start of a packet whose clock starts at 0. The event before the zeros may have
---lost its end, so it goes too. Only packets that end badly, or in which the clock stands still, are searched.
---@param events lutra.Table # as `source:walk` gives them
---@param packets lutra.Table # and these
---@param is_timed table<integer, boolean> # whether the events of each decoder have a time
---@return table<integer, integer>? # for the origin of each packet that has zeros: the bit at which it must end
return function(events, packets, is_timed)
  local timed = packets
    :with("number = row()")
    :over({}, "last_event = sum(items)")
    :where("items > 0 and $is_timed[routine]", { is_timed = is_timed })
  local lasts = with_zeros(events:pick(timed, "last_event")):select "is_zero"
  local standstills = events
    :select("clock", "stretch")
    :drop("raw")
    :over({}, "is_still = clock == prev(clock)")
    :where "is_still"
  local doubtful = timed
    :beside(lasts)
    :join(standstills:group("number = stretch", "standstills = count()"), "number")
    :where "fault or is_zero or standstills"
  if #doubtful == 0 then
    return nil
  end
  local own = doubtful:select("stretch = number", "origin", "begins = clock")
  local firsts = with_zeros(events:select("stretch"):join(own, "stretch"):where "origin")
    :with("start = position(raw)")
    :over("stretch", "before = prev(start)")
    :where("is_zero and (before or begins > 0)")
    :group("origin", "first_lost = first(before or start)")
  if #firsts == 0 then
    return nil
  end
  local ends = {}
  for _, origin, first_lost in firsts:rows("origin", "first_lost") do
    ends[origin] = 8 * (first_lost - origin)
  end
  return ends
end
