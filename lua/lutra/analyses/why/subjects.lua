-- What a question about time is asked of: a thread, one of its slices or binder calls, a frame, a start, or a task.
local apps = require "lutra.analyses.why.apps"
local extents = require("lutra.analyses.common.spans").extents
local kernel = require "lutra.models.kernel.threads"
local lutra = require "lutra"
local ranked = require "lutra.analyses.why.ranked"
local slices = require "lutra.analyses.slices"

local subjects = {}

---@class lutra.Subject
---@field title string
---@field from integer
---@field to integer
---@field spans lutra.Table # ts, dur, tid: when it is on which thread; and `part`, if its threads have roles
---@field note? string
---@field apart? lutra.Table # ts, dur, state, cause, other_tid: when it is on none

---One row of `slices`, as a record.
---@class lutra.Slice
---@field ts integer
---@field dur integer
---@field name? string
---@field short_name? string
---@field self? integer
---@field depth? integer
---@field async? boolean
---@field tid? integer
---@field rank? integer
---@field track? string|integer
---@field thread? string
---@field process? string|integer
---@field process_name? string

local MOST_LISTED = 10

---@param trace lutra.Trace
---@param found lutra.Table # threads that share a recorded id
---@param options lutra.WhyOptions
---@return lutra.Table # without those that the kernel saw only outside the window, if it saw any inside
local function alive(trace, found, options)
  local window = trace:window(options)
  if options.at then
    window.from = trace:instant(options.at, "--at")
    window.to = window.from + 1
  end
  local lives = extents(trace.states:semi_join(found, "tid"):with "dur = dur or 0", "tid")
  local living = found:semi_join(trace:overlapping(lives, window), "tid")
  if #living == 0 then
    return found
  end
  return living:concat(found:anti_join(lives, "tid"))
end

---@param trace lutra.Trace
---@param found lutra.Table # threads
---@return string # the first of them, as in "7 (worker in app), 9 (worker in server)"
local function listed(trace, found)
  local text = kernel
    .with_process_names(trace, found:head(MOST_LISTED):select("tid", "pid", "name"))
    :with({
      "process = process_name or 'process ' .. pid",
      "place = if process then name .. ' in ' .. process else name end",
    })
    :value "concat(tid .. ' (' .. place .. ')', ', ')"
  return lutra.show(text)
end

---`trace:owned_by` would match in the same way, but it prints notes about options that the user did not give.
---@param owners lutra.Table # threads or processes
---@param given string
---@return lutra.Table # those whose name or label contains the text, in any case
local function containing(owners, given)
  return owners
    :ensure("name", "label")
    :map("(name or '') .. ' ' .. (label or '')", "is_match:bool", function(text)
      return text:lower():find(given:lower(), 1, true) ~= nil
    end)
    :where "is_match"
end

---Tries a whole name first, then a part of one, and then the main thread of a process of that name.
---@param trace lutra.Trace
---@param given string # a tid or a name
---@param options lutra.WhyOptions
---@return integer
local function tid_of(trace, given, options)
  local all =
    trace:owned_by(trace.threads:ensure("name", "pid", "os_tid"), { process = options.process })
  local found = all:where(
    "tostring(tid) == $given or tostring(os_tid) == $given or name == $given",
    { given = given }
  )
  local is_name = not given:find "^%d+$"
  if #found == 0 and is_name then
    found = containing(all, given)
  end
  if #found == 0 and is_name then
    local processes = containing(trace:optional("processes", "pid", "name", "label"), given)
    found = all:where("tid == pid"):semi_join(processes, "pid")
  end
  trace:need(found, ("thread '%s'"):format(given), "lutra threads lists them")
  local shares_id = #found > 1 and found:value "count_distinct(os_tid)" == 1
  if shares_id then
    found = alive(trace, found, options)
  end
  if #found > 1 then
    local problem = "%d threads are called '%s'; give a tid, or --process: %s"
    if shares_id then
      problem = "%d threads had the id or name '%s'; give a name, --process, or --from and --to: %s"
    end
    lutra.fail(problem:format(#found, given, listed(trace, found)), 2)
  end
  return found:get "tid"
end

---@param trace lutra.Trace
---@param tid? integer
---@param options lutra.WhyOptions
---@return lutra.Slice
local function slice_of(trace, tid, options)
  local all = trace.slices
  if not options.at then
    trace:need "slices"
  end
  local spans = slices.on_threads(trace:overlapping(all, options))
  if options.at and not options.where then
    local calls = trace:optional("binder", "ts", "dur", "client"):where "dur"
    local others = calls
      :select("ts", "dur", "tid = client", "name = 'binder call'")
      :concat(slices.unfinished(trace):with "name = name .. ', which never ends,'")
    spans = spans:concat(trace:overlapping(others, options))
  end
  spans = trace:owned_by(spans, { process = options.process })
  if tid then
    spans = spans:where("tid == $tid", { tid = tid })
  end
  local is_placed = tid ~= nil or options.at ~= nil
  local may_be_async = options.where ~= nil or not is_placed
  if #spans == 0 and may_be_async then
    spans = apps.async_slices(trace, tid, options)
  end
  local remedy = "for all of a thread's time, give the thread alone, or with --from and --to"
  return ranked(trace, spans, options, "such slice on a thread", remedy)
end

---@param trace lutra.Trace
---@param options lutra.WhyOptions
---@return lutra.Subject
local function of_thread(trace, options)
  local span, asked = trace:span(), trace:window(options)
  local from, to = asked.from or span:get "first", asked.to or span:get "last"
  local tid, title = nil, ""
  if options.thread then
    tid = tid_of(trace, tostring(options.thread), options)
  end
  if options.slowest or options.where or options.at or options.rank or not tid then
    local slice = slice_of(trace, tid, options)
    from, to, tid = slice.ts, slice.ts + slice.dur, slice.tid
    title = lutra.show(slice.name) .. " on "
    if slice.async then
      title = lutra.show(slice.name) .. ", which is async, by the thread "
    end
  end
  local spans = trace:between(from, to):with({ tid = "$tid" }, { tid = tid })
  return {
    title = title .. lutra.show(kernel.labels(trace, spans):get "label"),
    from = from,
    to = to,
    spans = spans,
  }
end

local APART = {
  "state = if phase and phase ~= 'on_worker' then phase else 'not traced' end",
  "cause = if reason then 'waiting (' .. reason .. ')' else $causes[phase or ''] end",
}

local CAUSES = {
  delayed = "waiting for its own delay to pass",
  dependency = "not yet ready",
  queued = "waiting for its turn in a queue",
  ready = "waiting for a worker",
  on_worker = "running on a worker",
  [""] = "no marker tells of this time",
}

---@param trace lutra.Trace
---@param options lutra.WhyOptions
---@return lutra.Subject
local function of_task(trace, options)
  local pid, gid = tostring(options.task):match "^(%d+):(%d+)$"
  if not pid then
    lutra.fail("--task must be PID:GID, such as 4100:7; lutra ffrt-tasks --longest lists them", 2)
  end
  trace:need("task_phases", "FFRT tasks", "capture with the tag ffrt")
  local own = trace.task_phases:where(
    "tostring(pid) == $pid and tostring(gid) == $gid",
    { pid = pid, gid = gid }
  )
  local phases = trace:narrow(own, trace:window(options))
  local lives = extents(phases, { "task", "label" })
  local remedy = "lutra ffrt-tasks --longest lists them"
  local life = ranked(trace, lives, options, "timed task " .. options.task, remedy)
  phases = phases:where("task == $task", life)
  local gaps = trace:between(life.ts, life.ts + life.dur):subtract(phases)
  local is_on_thread = "phase == 'on_cpu' or phase == 'off_cpu'"
  local title = ("Task %s (%s)"):format(lutra.show(life.label or "with no label"), options.task)
  if #lives > 1 then
    title = ("%s, one of %d with that id"):format(title, #lives)
  end
  if not trace.tasks:get("done", life.task) then
    title = title .. ", which does not finish, until its last step"
  end
  return {
    title = title,
    from = life.ts,
    to = life.ts + life.dur,
    spans = phases:where(is_on_thread):select("ts", "dur", "tid"),
    apart = phases
      :where(("not (%s)"):format(is_on_thread))
      :concat(gaps)
      :with(APART, { causes = CAUSES })
      :select("ts", "dur", "state", "cause", "other_tid = waker"),
  }
end

---@param trace lutra.Trace
---@param options lutra.WhyOptions
---@return lutra.Subject
function subjects.of(trace, options)
  local is_startup = options.startup or options.phase
  local subjects_given = 0
  for _, given in pairs { options.task, options.frame, is_startup } do
    if given then
      subjects_given = subjects_given + 1
    end
  end
  if options.task and (options.thread or options.where) then
    lutra.fail("--task takes no thread and no --where", 2)
  elseif subjects_given > 1 then
    lutra.fail("give only one of --frame, --startup and --task", 2)
  elseif options.task then
    return of_task(trace, options)
  end
  trace:need "states"
  if options.frame then
    return apps.frame(trace, options)
  elseif is_startup and options.thread then
    return apps.start(trace, options, tid_of(trace, tostring(options.thread), {}))
  elseif is_startup then
    return apps.start(trace, options)
  end
  return of_thread(trace, options)
end

return subjects
