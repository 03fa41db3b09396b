local causes = require "lutra.analyses.why.causes"
local chain = require "lutra.analyses.why.chain"
local ids = require "lutra.layouts.ids"
local layout = require "lutra.layouts.why"
local lutra = require "lutra"
local subjects = require "lutra.analyses.why.subjects"
local threads = require "lutra.models.kernel.threads"

-- What tells two rows of one state apart.
local DETAILS =
  { "cause", "other_tid", "cpu", "moved_to", "io_wait", "blocked_function", "waiting_for" }

local SUMS = {
  "total = sum(dur)",
  "count = count_distinct(stay) + count(not stay and state ~= 'not traced')",
  "frequency = round(sum(1.0 * frequency * dur) / sum(frequency and dur))",
}

---What lies past --top is summed for each state, so that the rows add up to the window.
---@param rows lutra.Table
---@return lutra.Table
local function folded(rows)
  local columns =
    { "total = sum(total)", "count = sum(count)", "frequency = count() == 1 and first(frequency)" }
  for _, name in ipairs(DETAILS) do
    columns[#columns + 1] = ("%s = count() == 1 and first(%s)"):format(name, name)
  end
  columns[#columns + 1] = "cause = count() > 1 and count() .. ' other causes' or cause"
  return rows:group("state", columns)
end

---@param trace lutra.Trace
---@param subject lutra.Subject
---@param top integer
---@return lutra.Table
local function split(trace, subject, top)
  local pieces = #subject.spans > 0 and causes.of(trace, subject.spans) or subject.spans
  local all = pieces
    :concat(subject.apart)
    :ensure("state", "other", "stay", "frequency", table.unpack(DETAILS))
    :with("other_tid = other")
    :group({ "state", table.unpack(DETAILS) }, SUMS)
    :sort "-total"
  return all
    :head(top)
    :concat(folded(all:tail(math.max(#all - top, 0))))
    :over("state", { "order = first(row())", "state_total = whole(sum(total))" })
    :sort("order")
    :select({
      "state",
      "cause",
      "total",
      "share = percent(100 * (total / $length))",
      "count = count > 0 and count",
      "other_tid",
      "state_total",
      "cpu",
      "moved_to",
      "frequency",
      "io_wait",
      "blocked_function",
      "waiting_for",
    }, { length = subject.to - subject.from })
end

---@param trace lutra.Trace
---@param subject lutra.Subject
---@return lutra.Table
local function steps_of(trace, subject)
  trace:need "states"
  if threads.caveat(trace) then
    trace:need("wakeups", "wake-ups", "record sched_waking or sched_wakeup beside sched_switch")
  end
  local apart = subject.apart
    and subject.apart:select("ts", "dur", "depth = 0", "state", "slice = cause")
  return chain.of(trace, subject.spans):concat(apart):sort "ts"
end

---@param file file*
---@param trace lutra.Trace
---@param blaming lutra.Table # the rows that name a waker
local function write_doubt(file, trace, blaming)
  local doubt = #blaming > 0 and threads.waker_caveat(trace)
  file:write(doubt and doubt .. "\n" or "")
end

return lutra.command {
  summary = "Where the time of a thread, slice or task went, and who it waited for",
  group = "waits",
  description = "With no THREAD, it takes the trace's slowest slice. --where, --at and --rank choose among slices.",
  common = { "from", "to", "where", "process", "thread", "sort", "top" },
  -- stylua: ignore
  answer_columns = {
    "state", "cause", "total", "share", "count", "other_tid", "state_total", "cpu", "moved_to", "frequency",
    "io_wait", "blocked_function", "waiting_for", "slice",
  },
  options = {
    { "who", value = "THREAD", help = "a tid, or a name or part of one" },
    { "--slowest", type = "flag", help = "only during the thread's slowest slice" },
    { "--at", value = "TIME", help = "the innermost slice or binder call at this time" },
    {
      "--rank",
      type = "count",
      value = "N",
      help = "the Nth slowest slice; with --at, the Nth from the inside",
    },
    {
      "--chain",
      type = "flag",
      help = "replace each sleep by what its waker was doing, and so on",
    },
    { "--task", value = "PID:GID", help = "the life of an FFRT task" },
  },
  run = function(trace, options)
    local subject = subjects.of(trace, options)
    local caveat = #subject.spans > 0 and threads.caveat(trace) or nil
    if options.chain then
      local steps = steps_of(trace, subject)
      return steps:arranged(options),
        function(file)
          layout.chain(file, subject, ids.shown(trace, steps), options.top, options)
          write_doubt(file, trace, steps:where "depth > 0")
        end
    end
    local rows = split(trace, subject, options.top)
    return rows:arranged(options):with_note(caveat),
      function(file)
        layout.causes(file, subject, rows, caveat, options)
        write_doubt(file, trace, rows:where "state ~= 'runnable' and other_tid > 0 and share >= 10")
      end
  end,
}
