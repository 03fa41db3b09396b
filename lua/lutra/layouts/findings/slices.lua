-- The slowest slice, and where its time went.
local coverage = require "lutra.analyses.coverage"
local needs = require "lutra.layouts.needs"
local overlaps = require "lutra.models.common.overlaps"
local slowest_of = require "lutra.layouts.findings.slowest"
local threads = require "lutra.models.kernel.threads"
local words = require "lutra.layouts.findings.words"

local DOING = {
  running = "ran",
  runnable = "waited for a CPU",
  sleeping = "was asleep",
  blocked = "was blocked",
}

---@param trace lutra.Trace
---@param slice lutra.Table # one row, with its thread's times
---@return string? # what its thread did for most of it, if the trace tells
local function by_states(trace, slice)
  local most = "running"
  for _, doing in ipairs(threads.DOINGS) do
    if slice:get(doing) > slice:get(most) then
      most = doing
    end
  end
  local doing = DOING[most]
  if most == "sleeping" and threads.caveat(trace) then
    doing = "was asleep or waited for a CPU"
  end
  if slice:get(most) > 0 then
    return (" Its thread %s for %s of that."):format(doing, words.first(slice, most))
  end
end

---@param all lutra.Table
---@param slice lutra.Table # one row
---@return string # which of the slices inside it take the most time
local function by_parts(all, slice)
  local own = slice:record()
  if not own.depth or own.self == own.dur then
    return ""
  end
  -- The slices of a GPU overlap, so those of one name take at most the time that they cover.
  local inside = overlaps.inside(all, own):where("depth > $depth", own)
  local parts = inside
    :group("name", "own_time = sum(self)")
    :join(inside:union("name"):group("name", "covered = sum(dur)"), "name")
    :with("total = min(own_time, covered or own_time)")
    :sort "-total"
  if #parts > 0 and (parts:get "total" or 0) > (own.self or 0) then
    local name = words.name(parts:get "name")
    return (" Its largest part is %s, with %s."):format(name, words.first(parts, "total"))
  elseif own.self then
    return (" Of that, %s is in no slice inside it."):format(words.first(slice, "self"))
  end
  return ""
end

---@param lead string # such as " on "
---@param what "track"|"process"
---@param name? string
---@param id? string|integer
---@return string # the name, or else the id. A bare number says what it is a number of
local function place_part(lead, what, name, id)
  local shown = id
  if name and name ~= "" then
    shown = name
  end
  if not shown then
    return ""
  elseif tonumber(shown) then
    return lead .. what .. " " .. shown
  end
  return lead .. words.name(shown)
end

---@param trace lutra.Trace
---@param slice lutra.Slice
---@return string
local function place_of(trace, slice)
  if slice.rank and slice.tid and not slice.async then
    return (" on %s of rank %d"):format(words.thread(trace, slice.tid), slice.rank)
  elseif slice.tid and not slice.async and needs.has_rows(trace, "threads") then
    return " on " .. words.thread(trace, slice.tid)
  end
  return place_part(" on ", "track", slice.thread, slice.track)
    .. place_part(" in ", "process", slice.process_name, slice.process)
end

---@param trace lutra.Trace
---@param slowest lutra.Table # one row
---@param what string # that it is the slowest of
---@param window lutra.Window
---@return string
local function sentence_on(trace, slowest, what, window)
  local slice = slowest:record()
  if #coverage.gaps(trace) > 0 then
    what = what .. ", of those whose length is known,"
  end
  local text = ("The slowest %s is %s%s: %s from %s"):format(
    what,
    words.name(slice.short_name or slice.name),
    place_of(trace, slice),
    words.first(slowest, "dur"),
    words.since_start(trace, slice.ts)
  )
  local starts_before = window.from and slice.ts < window.from
  local ends_after = window.to and slice.ts + slice.dur > window.to
  if starts_before or ends_after then
    return text .. ", of which the window holds only a part."
  end
  return text .. "."
end

---@param where? string # the user's condition
---@param condition? string # the finding's own
---@return string[] # the command that lists the longest slices for which both hold
local function listing_command(where, condition)
  if where and condition then
    condition = ("(%s) and %s"):format(where, condition)
  end
  local command = { "top", "--longest" }
  words.add_option(command, "where", condition or where)
  return command
end

---@type lutra.Finder
return {
  needs = { slices = { "ts", "dur" } },
  find = function(trace, scope, say)
    local all = trace:without_repeats(trace:overlapping(trace.slices, scope))
    local slowest, what, condition = slowest_of(trace, all)
    if #slowest == 0 then
      return
    end
    slowest = slowest:ensure("args", "category"):drop("args", "category") -- which are costly to make
    local text = sentence_on(trace, slowest, what, trace:window(scope))
    local states = slowest:has "not_traced" and by_states(trace, slowest)
    local slice = slowest:record()
    slice.title = "The slice " .. words.name(slice.short_name or slice.name)
    if states then
      local command = words.why_command(trace, slice)
      say { text .. states, command = command, is_of_whole = true, moment = slice }
    else
      local parts = by_parts(trace:without_repeats(trace.slices), slowest)
      say { text .. parts, command = listing_command(scope.where, condition), moment = slice }
    end
  end,
}
