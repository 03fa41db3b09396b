-- Where the time of a thread, a slice or an FFRT task went, and who it waited for.
local causes = require "lutra.analyses.why.causes"
local chain = require "lutra.analyses.why.chain"
local kernel = require "lutra.models.kernel.threads"
local subjects = require "lutra.analyses.why.subjects"
local validate = require "lutra.analyses.common.validate"

local why = {}

---@class lutra.WhyOptions: lutra.Options
---@field slowest? boolean # only the thread's slowest slice
---@field at? string|integer # the innermost slice or binder call at this time
---@field rank? integer # the Nth slowest slice; with `at`, the Nth from the inside
---@field frame? boolean # a frame, on its UI and render threads
---@field startup? boolean # the start of an app
---@field phase? string # only this phase of that start
---@field task? string # an FFRT task, as "PID:GID"

-- What tells two rows of one state apart.
local DETAILS = {
  "cause",
  "other_tid",
  "cpu",
  "moved_to",
  "io_wait",
  "blocked_function",
  "waiting_for",
  "handler",
  "prio",
  "other_prio",
  "part",
}

local SUMS = {
  "total = sum(dur)",
  -- A state may be in several ranges. Time off any thread has no state, and counts range by range.
  "count = count_distinct(state_id) + count(not state_id and state ~= 'not traced')",
  -- A handler may run many times during one state.
  "handler_runs = count_distinct(handler_run)",
  "count = if handler_runs > 0 then handler_runs else count end",
  "frequency = round(sum(1.0 * frequency * dur) / sum(if frequency then dur end))",
}

---@param rows lutra.Table # causes
---@return lutra.Table # one row for each state, which keeps the details only if it stands for a single cause
local function folded(rows)
  local columns = { "total = sum(total)", "count = sum(count)" }
  for _, name in ipairs { "frequency", table.unpack(DETAILS) } do
    table.insert(columns, ("%s = if count() == 1 then first(%s) end"):format(name, name))
  end
  table.insert(columns, "cause = if count() > 1 then count() .. ' other causes' else cause end")
  return rows:group("state", columns)
end

---The causes past `options.top` are summed for each state, so the rows always add up to the subject's time.
---@param trace lutra.Trace
---@param options? lutra.WhyOptions
---@return lutra.Table
---@return lutra.Subject
function why.causes(trace, options)
  options = options or {}
  local subject = subjects.of(trace, options)
  local ranges, note = subject.spans, nil
  if #subject.spans > 0 then
    ranges, note = causes.of(trace, subject.spans), kernel.caveat(trace)
  end
  if subject.spans:has "part" and #subject.spans > 0 then
    ranges = ranges:join(subject.spans:select("tid", "part"):distinct "tid", "tid")
  end
  local all = ranges
    :concat(subject.apart)
    :ensure("state", "state_id", "handler_run", "frequency", table.unpack(DETAILS))
    :group({ "state", table.unpack(DETAILS) }, SUMS)
    :sort "-total"
  local first = all:head(validate.top(options, #all))
  local rows = first
    :concat(folded(all:tail(#all - #first)))
    :over("state", { "order = first(row())", "state_total = whole(sum(total))" })
    :sort("order")
    :with("share = percent(100 * (total / $length))", { length = subject.to - subject.from })
    :with("count = if count > 0 then count end")
  -- stylua: ignore
  local columns = { "state", "cause", "total", "share", "count", "other_tid", "state_total", "cpu", "moved_to",
                    "frequency", "io_wait", "blocked_function", "waiting_for", "handler", "prio", "other_prio" }
  if subject.spans:has "part" then
    table.insert(columns, "part")
  end
  return rows:select(columns):with_note(subject.note):with_note(note), subject
end

---Each sleep is replaced by what its waker was doing in that time, and so on.
---@param trace lutra.Trace
---@param options? lutra.WhyOptions
---@return lutra.Table # steps that tile the subject's time, in order
---@return lutra.Subject
function why.chain(trace, options)
  local subject = subjects.of(trace, options or {})
  trace:need "states"
  if kernel.caveat(trace) then
    trace:need("wakeups", "wake-ups", "record sched_waking or sched_wakeup beside sched_switch")
  end
  local steps = chain.with_causes(trace, subject.spans)
  if subject.apart then
    steps = steps:concat(subject.apart:select("ts", "dur", "depth = 0", "state", "slice = cause"))
  end
  return steps:sort "ts", subject
end

---Only an interrupt can wake a thread from an idle CPU. If the trace calls none of those an interrupt, it marks none.
---@param trace lutra.Trace
---@return string? # what a reader of its wakers must know
function why.note_on_wakers(trace)
  if trace:optional("wakeups", "waker"):value "count(waker == 0) > 0 and count(not waker) == 0" then
    return "The trace shows an interrupt as the waker only on an idle CPU, "
      .. "so a thread that is named may only have had the CPU when one came."
  end
end

return why
