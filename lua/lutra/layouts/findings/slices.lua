-- The slowest slice, and where its time went.
local app_frames = require "lutra.analyses.frames"
local coverage = require "lutra.analyses.coverage"
local lutra = require "lutra"
local overlaps = require "lutra.models.common.overlaps"
local slices = require "lutra.analyses.slices"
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
    most = slice:get(doing) > slice:get(most) and doing or most
  end
  local doing = most == "sleeping" and threads.caveat(trace) and "was asleep or waited for a CPU"
    or DOING[most]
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
  if #parts == 0 or (own.self or 0) >= (parts:get "total" or 0) then
    return own.self
        and (" Of that, %s is in no slice inside it."):format(words.first(slice, "self"))
      or ""
  end
  return (" Its largest part is %s, with %s."):format(
    words.name(parts:get "name"),
    words.first(parts, "total")
  )
end

---@param what string
---@param name any
---@return string # a bare number says what it is a number of
local function labelled(what, name)
  return tonumber(name) and what .. " " .. name or words.name(name)
end

---@param trace lutra.Trace
---@param slice table
---@return string
local function place_of(trace, slice)
  if slice.rank and slice.tid and not slice.async then
    return (" on %s of rank %d"):format(words.thread(trace, slice.tid), slice.rank)
  elseif slice.tid and not slice.async and trace:has "threads" and #trace.threads > 0 then
    return " on " .. words.thread(trace, slice.tid)
  end
  local track = slice.thread ~= "" and slice.thread or slice.track
  local process = slice.process_name ~= "" and slice.process_name or slice.process
  return (track and " on " .. labelled("track", track) or "")
    .. (process and " in " .. labelled("process", process) or "")
end

local FIRST_BATCH, GROWTH = 64, 16

---A harness or a server's loop sleeps for most of its slice, and nobody waits for it. A frame is slow even asleep.
---The longest slices are tried first, since few are needed.
---@param trace lutra.Trace
---@param candidates lutra.Table # slices of threads
---@return lutra.Table # the longest of the others, with its thread's times; or no row
local function longest_awake(trace, candidates)
  local count, tried = FIRST_BATCH, 0
  candidates = candidates:sort "-dur"
  repeat
    local batch = candidates:head(count):tail(math.min(count, #candidates) - tried)
    local awake = slices
      .with_states(trace, batch)
      :map("name", "frame_kind:int", app_frames.kind_of)
      :where "frame_kind or 2 * (sleeping + not_traced) <= dur"
    if #awake > 0 then
      return awake:head(1)
    end
    count, tried = count * GROWTH, count
  until tried >= #candidates
  return candidates:head(0)
end

---A profiler of accelerators also records Python's functions and idle threads, whose slices last as long as the run.
---@param trace lutra.Trace
---@param all lutra.Table # slices
---@return lutra.Table # the one to speak of, or no row
---@return string # what it is the slowest of
---@return string? # the condition for those
local function slowest_of(trace, all)
  local what, condition = "slice", nil
  local longest = all:value "max(dur)" or -1
  local on_threads = slices.on_threads(all)
  if #on_threads > 0 and trace:has "states" and #trace.states > 0 then
    local awake = longest_awake(trace, on_threads)
    if #awake > 0 then
      return awake, awake:get "dur" < longest and "slice whose thread is not mostly asleep" or what
    end
  elseif all:has "role" and all:value "count(role == 'operator')" > 0 then
    all, what = all:where "role == 'operator'", "operator"
    longest, condition = all:value "max(dur)", 'role == "operator"'
  end
  local slowest = all:where("dur == $longest", { longest = longest }):head(1)
  if #slices.on_threads(slowest) > 0 and trace:has "states" and #trace.states > 0 then
    slowest = slices.with_states(trace, slowest)
  end
  return slowest, what, condition
end

return {
  needs = { slices = { "ts", "dur" } },
  find = function(trace, scope, say)
    local all = trace:without_repeats(trace:overlapping(trace.slices, scope))
    local slowest, what, condition = slowest_of(trace, all)
    if #slowest == 0 then
      return
    end
    local slice, window = slowest:record(), trace:window(scope)
    local states = slowest:has "not_traced" and by_states(trace, slowest)
    local is_cut = slice.ts < (window.from or slice.ts)
      or slice.ts + slice.dur > (window.to or math.maxinteger)
    if condition and scope.where then
      condition = ("(%s) and %s"):format(scope.where, condition)
    end
    condition = condition or scope.where
    local command = { "top", "--longest", condition and "--where", condition }
    if states then
      local from, to =
        words.typed_time(trace, slice.ts), words.typed_time(trace, slice.ts + slice.dur)
      command = { "why", slice.tid, "--from", from, "--to", to }
    end
    say {
      ("The slowest %s%s is %s%s: %s from %s%s.%s"):format(
        what,
        #coverage.gaps(trace) > 0 and ", of those whose length is known," or "",
        words.name(slice.short_name or slice.name),
        place_of(trace, slice),
        lutra.show(slice.dur, slowest:unit "dur"),
        words.since_start(trace, slice.ts),
        is_cut and ", of which the window holds only a part" or "",
        states or by_parts(trace:without_repeats(trace.slices), slowest)
      ),
      command = command,
      is_of_whole = states and true,
    }
  end,
}
