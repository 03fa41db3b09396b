-- How `lutra why` is written for people.
local lutra = require "lutra"

local layout = {}

local MOST_SUMS = 5

---@param file file*
---@param subject lutra.Subject
---@param rows lutra.Table # with `state`
---@param measure string # their column of time
local function write_head(file, subject, rows, measure)
  local unit, length = rows:unit(measure), math.max(subject.to - subject.from, 0)
  local start = lutra.show(subject.from, unit == "ticks" and "ticks" or "instant")
  file:write(("%s: %s from %s\n"):format(subject.title, lutra.show(length, unit), start))
  local subtotals = {}
  for row, state, total in rows:rank("state", measure):rows("state", "total") do
    local share = lutra.show(100 * (total / math.max(length, 1)), "percent")
    subtotals[row] = ("%s %s (%s)"):format(state, lutra.show(total, unit), share)
  end
  file:write(table.concat(subtotals, ", "), "\n\n")
end

local OUTSIDE = "Time before a thread's first event or after its last is no sign of loss: "
  .. "a thread that sleeps, or does not exist, has no events."

-- The parts of a row's `detail`.
local DETAILS = {
  "speed = frequency and 'at ' .. round(frequency / 1000) .. ' MHz'",
  "queue = state == 'runnable' and 'on CPU ' .. cpu .. (', then moved to CPU ' .. moved_to or '')",
  "place = starts(cause, 'woken') and 'in ' .. blocked_function",
  "wait = waiting_for and waiting_for .. (', ' .. place or '')",
  "detail = speed or queue or wait or place",
}

---@param file file*
---@param subject lutra.Subject
---@param rows lutra.Table
---@param note? string
---@param options? table # for `arranged`
function layout.causes(file, subject, rows, note, options)
  write_head(file, subject, rows, "total")
  local shown = rows
    :arranged(options or {})
    :with(DETAILS)
    :select("state", "cause", "total", "share", "count", "detail")
  shown = shown:value "count(detail)" > 0 and shown or shown:drop "detail"
  local is_outside = #shown:where "ends(cause, 'first event') or ends(cause, 'last event')" > 0
  shown
    :with_note(note)
    :with_note(is_outside and OUTSIDE or nil)
    :write(file, "table", { cause = "or unknown" })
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

-- A step's state, with where it ran or what it waited in.
local DOING = {
  "in_io = io_wait == 1 and 'IO wait'",
  "doing = (in_io or state) .. (' on CPU ' .. cpu or ' in ' .. blocked_function or '')",
}

---@param file file*
---@param subject lutra.Subject
---@param steps lutra.Table
---@param top integer
---@param options? table # for `arranged`
function layout.chain(file, subject, steps, top, options)
  write_head(file, subject, steps, "dur")
  steps = steps:with(DOING)
  local chosen = steps:arranged { having = (options or {}).having }
  local longest = chosen:sort("-dur"):head(top):sort("ts"):arranged(options or {})
  longest:select("ts", "dur", "depth", "tid", "thread", "state = doing", "slice"):write(file)
  if #longest < #chosen then
    local note = "These are the %d longest of %d steps; --top 0 shows all.\n"
    file:write(note:format(#longest, #chosen))
  end
  write_sums(file, "thread", steps:rank({ "tid", "thread", "state = doing" }, "dur"), "state")
  write_sums(file, "slice", steps:rank({ "tid", "thread", "slice" }, "dur"):where "slice", "slice")
end

return layout
