-- How `lutra why` looks as text.
local kernel = require "lutra.models.kernel.threads"
local lutra = require "lutra"
local waits = require "lutra.layouts.waits"
local why = require "lutra.analyses.why"

local layout = {}

local MOST_SUMS = 5

---@param file file*
---@param subject lutra.Subject
---@param rows lutra.Table # with `state`
---@param measure string # their column of time
---@param lead? string # put before the subtotals
local function write_head(file, subject, rows, measure, lead)
  local unit, length = rows:unit(measure), math.max(subject.to - subject.from, 0)
  local start = lutra.show(subject.from, subject.spans:unit "ts" or "instant")
  file:write(("%s: %s from %s\n"):format(subject.title, lutra.show(length, unit), start))
  local subtotals = {}
  for row, state, total in rows:rank("state", measure):rows("state", "total") do
    local share = lutra.show(100 * (total / math.max(length, 1)), "percent")
    subtotals[row] = ("%s %s (%s)"):format(state, lutra.show(total, unit), share)
  end
  file:write(lead or "", table.concat(subtotals, ", "), "\n\n")
end

local OUTSIDE = "The time before a thread's first event or after its last does not mean that events were lost. "
  .. "The thread may have been asleep, or may not have existed."

-- The parts of a row's `detail`. A part is null where a value that it needs is.
local DETAILS = {
  "speed = 'at ' .. round(frequency / 1000) .. ' MHz'",
  "move = if moved_to then ', then moved to CPU ' .. moved_to else '' end",
  "rivalry = if priorities then '; ' .. priorities else '' end",
  "queue = if state == 'runnable' then 'on CPU ' .. cpu .. move .. rivalry end",
  "interrupted = if state == 'running' and handler then 'on CPU ' .. cpu end",
  "waker = if not starts(cause, 'woken') then 'woken by ' .. handler end",
  "place = if starts(cause, 'woken') then 'in ' .. blocked_function end",
  "wait = waiting_for .. ', ' .. (place or waker) or waiting_for or place or waker",
  "detail = interrupted or speed or queue or wait",
}

---@param rows lutra.Table
---@return lutra.Table
local function without_empty_detail(rows)
  if rows:value "count(detail)" == 0 then
    return rows:drop "detail"
  end
  return rows
end

---@param file file*
---@param trace lutra.Trace
---@param blaming lutra.Table # the rows that name a waker
local function write_doubt(file, trace, blaming)
  local doubt = why.note_on_wakers(trace)
  if doubt and #blaming > 0 then
    file:write(doubt, "\n")
  end
end

---@param file file*
---@param trace lutra.Trace
---@param subject lutra.Subject
---@param causes lutra.Table
---@param options? lutra.Options
function layout.causes(file, trace, subject, causes, options)
  write_head(file, subject, causes, "total")
  local shown = waits
    .with_priorities(trace, causes:arranged(options or {}))
    :with(DETAILS)
    :select("state", "cause", "total", "share", "count", "detail")
  if causes:has "part" then
    shown = causes:arranged(options or {}):select("part"):beside(shown)
  end
  shown = without_empty_detail(shown):with_note(causes:notes())
  if #shown:where "ends(cause, 'first event') or ends(cause, 'last event')" > 0 then
    shown = shown:with_note(OUTSIDE)
  end
  shown:write(file, "table", { cause = "or unknown" })
  write_doubt(file, trace, causes:where "state ~= 'runnable' and other_tid > 0 and share >= 10")
end

---@param file file*
---@param what string
---@param rows lutra.Table # a hot list by tid, thread and one more key
---@param key string
local function write_sums(file, what, rows, key)
  if #rows > 0 then
    file:write(("\nMost of the time, by %s\n"):format(what))
    rows:head(MOST_SUMS):select("total", "share", "tid", "thread", key):write(file)
  end
end

local MOST_LANES = 8

---Draws a lane for each thread, with those nearest to the subject first.
---@param file file*
---@param trace lutra.Trace
---@param subject lutra.Subject
---@param steps lutra.Table
local function write_lanes(file, trace, subject, steps)
  steps = steps:ensure("tid"):with "key = tid or -1"
  local all = steps:group({ "key", "tid" }, { "nearest = min(depth)", "total = sum(dur)" })
  local lanes = all:sort("-total"):head(MOST_LANES):sort("nearest", "-total")
  lanes = lanes
    :beside(kernel.labels(trace, lanes))
    :select("key", "lane = row()", "label = label or 'on no thread'")
  local named = steps:where("slice"):select("ts", "dur", "key", "name = slice")
  local spans = steps:select("ts", "dur", "key", "state"):concat(named:union { "key", "name" })
  local picture = spans:join(lanes, "key"):where("lane"):timeline("lane", {
    label = "label",
    from = subject.from,
    to = subject.to,
    depth = 1,
    blank = "not on the chain",
    file = file,
  })
  file:write("\n", picture, "\n")
  if #lanes < #all then
    file:write(("These are the %d of %d threads with the most time.\n"):format(#lanes, #all))
  end
end

-- A step's state, with where it ran or what it waited in.
local DOING = {
  "what = if io_wait == 1 then 'IO wait' else state end",
  "place = if cpu then ' on CPU ' .. cpu elseif blocked_function then ' in ' .. blocked_function else '' end",
  "doing = what .. place",
  "doing = if handler then doing .. ', ' .. cause else doing end",
}

---@param file file*
---@param trace lutra.Trace
---@param subject lutra.Subject
---@param steps lutra.Table
---@param options? lutra.Options
function layout.chain(file, trace, subject, steps, options)
  options = options or {}
  write_head(file, subject, steps, "dur", "Along the chain: ")
  local whole = steps
  steps = trace:with_recorded_ids(steps):with(DOING)
  local chosen = steps:arranged { having = options.having }
  local longest = chosen:sort("-dur"):head(options.top or #chosen):sort("ts"):arranged(options)
  local shown = waits
    .with_priorities(trace, longest)
    :with("detail = if other_tid > 0 then cause .. '; ' .. priorities or cause end")
    :select("ts", "dur", "depth", "tid", "thread", "state = doing", "slice", "detail")
  without_empty_detail(shown):write(file)
  if #longest == 1 and #chosen > 1 then
    file:write(("This is the longest of %d steps; --top 0 shows all.\n"):format(#chosen))
  elseif #longest < #chosen then
    local note = "These are the %d longest of %d steps; --top 0 shows all.\n"
    file:write(note:format(#longest, #chosen))
  end
  if #whole > 0 then
    write_lanes(file, trace, subject, whole)
  end
  write_sums(file, "thread", steps:rank({ "tid", "thread", "state = doing" }, "dur"), "state")
  write_sums(file, "slice", steps:rank({ "tid", "thread", "slice" }, "dur"):where "slice", "slice")
  write_doubt(file, trace, steps:where "depth > 0")
end

return layout
