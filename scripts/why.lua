local lutra = require "lutra"
local threads = require "lutra.models.kernel.threads"

---@param trace lutra.Trace
---@param given string # a tid or a name
---@return integer
local function tid_of(trace, given)
  local found = trace.threads:where("tid .. '' == $given or name == $given", { given = given })
  trace:need(found, ("thread '%s'"):format(given), "lutra threads lists them")
  if #found > 1 then
    local tids = found:head(10):value "concat(tid, ', ')"
    lutra.fail(("%d threads are called '%s'; give a tid: %s"):format(#found, given, tids), 2)
  end
  return found:get "tid"
end

---@param trace lutra.Trace
---@param tid? integer
---@param options table
---@return table # the slice
local function slowest_slice(trace, tid, options)
  local slices = trace
    :narrow(trace:need "slices", options)
    :ensure("tid", "async")
    :where("not async")
    :where(tid and "tid == $tid" or "tid", { tid = tid })
  return trace
    :need(slices, "such slice on a thread", "give a thread, and no --slowest")
    :sort("-dur")
    :record()
end

---Splits each wait among the threads that had the CPU on which it ended.
---@param trace lutra.Trace
---@param waits lutra.Table # with ts, dur and next_cpu
---@return lutra.Table # `dur`, and `other`: a tid, or null where that is unknown
local function behind_whom(trace, waits)
  local own, holders =
    waits:select("ts", "dur", "cpu = next_cpu"),
    trace.sched:select("ts", "dur", "cpu", "other = tid")
  return own:intersect(holders, "cpu"):concat(own:subtract(holders, "cpu"))
end

---@param trace lutra.Trace
---@param rows lutra.Table # with `other`
---@param phrase string
---@param if_idle string
---@return lutra.Table
local function blaming(trace, rows, phrase, if_idle)
  return rows:join(trace.threads:select("other = tid", "other_name = name"), "other"):with({
    cause = "other == 0 and $idle or $phrase .. (other_name or 'thread') .. ' (' .. other .. ')'",
  }, { phrase = phrase, idle = if_idle })
end

---@param trace lutra.Trace
---@param tid integer
---@param window lutra.Window
---@return lutra.Table # `state`, `cause`, `other` and `dur`
local function causes(trace, tid, window)
  local own = trace.states
    :where("tid == $tid", { tid = tid })
    :ensure("cpu", "blocked_function")
    :over({}, { next_cpu = "next(cpu)", other = "next(waker)" })
    :where "dur"
  local states = trace:narrow(own, window):map("state", "state:text", threads.doing)
  local function when(state)
    return states:where("state == $state", { state = state })
  end
  return when("running"):select("state", "dur", "cause = 'on CPU ' .. cpu"):concat(
    blaming(trace, behind_whom(trace, when "runnable"), "behind ", "while the CPU left idle"):with "state = 'runnable'",
    blaming(trace, when "sleeping", "woken by ", "woken by an interrupt"):select(
      "state",
      "dur",
      "cause",
      "other"
    ),
    when("blocked"):select("state", "dur", "cause = 'in ' .. blocked_function")
  )
end

---@param trace lutra.Trace
---@param tid integer
---@param window lutra.Window
---@param top integer
---@return lutra.Table
local function split(trace, tid, window, top)
  local rows = causes(trace, tid, window):group(
    { "state", "cause", "other_tid = other" },
    { "total = sum(dur)", "count = count()" }
  )
  local length = { length = window.to - window.from }
  local rest = rows:group(
    {},
    { "state = 'not traced'", "total = $length - (sum(total) or 0)" },
    length
  )
  local all = rows:concat(rest:where "total > 0"):sort "-total"
  -- What lies past --top is summed for each state, so that the rows add up to the window.
  local others = all:tail(math.max(#all - top, 0)):group("state", {
    "cause = count() == 1 and first(cause) or count() > 1 and count() .. ' other causes'",
    "other_tid = count() == 1 and first(other_tid)",
    "total = sum(total)",
    "count = sum(count)",
  })
  return all
    :head(top)
    :concat(others)
    :over("state", { order = "first(row())" })
    :sort("order")
    :select({
      "state",
      "cause",
      "total",
      "share = percent(100 * (total / $length))",
      "count",
      "other_tid",
    }, length)
end

return lutra.command {
  summary = "Where a thread's or a slice's time went: running, waiting, asleep or blocked",
  description = "With no THREAD, it takes the trace's slowest slice. --where chooses among slices.",
  needs = { "states" },
  common = { "from", "to", "where", "top" },
  options = {
    { "thread", help = "a tid or a name" },
    { "--slowest", type = "flag", help = "only during the thread's slowest slice" },
  },
  run = function(trace, options)
    local tid, span, asked =
      options.thread and tid_of(trace, tostring(options.thread)),
      trace:span(),
      trace:window(options)
    local slice = (options.slowest or options.where or not tid)
      and slowest_slice(trace, tid, options)
    local window = slice and { from = slice.ts, to = slice.ts + slice.dur }
      or { from = asked.from or span:get "first", to = asked.to or span:get "last" }
    tid = slice and slice.tid or tid
    local rows = split(trace, tid, window, options.top)
    local caveat = threads.caveat(trace)
    return rows:with_note(caveat),
      function(file)
        local name = trace.threads:value("first(tid == $tid and name)", { tid = tid })
        file:write(
          ("%s%s (%d): %s from %s\n\n"):format(
            slice and lutra.show(slice.name) .. " on " or "",
            lutra.show(name or "thread"),
            tid,
            lutra.show(math.max(window.to - window.from, 0), rows:unit "total"),
            lutra.show(window.from, span:unit "first")
          )
        )
        rows:drop("other_tid"):with_note(caveat):write(file, "table", { cause = "or unknown" })
      end
  end,
}
