-- What the heads of lines say of threads.
local heads = {}

---A condition for events. Old systrace HTML ends with a made-up one at time 0.
heads.IS_REAL = "not (tid == 0 and comm == 'dummy')"

local NAME_COLUMNS = 16 -- to which a thread's name is padded

---trace-cmd puts a buffer's name before the thread's, if it reads several buffers.
---@param comm string
---@return string
local function without_buffer(comm)
  local padded = comm:match "^[^%s:]+: (.*)" or ""
  local name = padded:match "^ *(.*)"
  if #padded >= NAME_COLUMNS and #name < NAME_COLUMNS then
    return name
  end
  return comm
end

---@param comm string
---@return string? # the file that trace-cmd names before a line, if it reads several
local function recording_of(comm)
  if without_buffer(comm) ~= comm then
    return comm:match "^([^%s:]+%.dat): "
  end
end

---A line that is cut in its head runs into the next, whose name then seems long and padded.
---@param comm string
---@return boolean
local function holds_cut_line(comm)
  comm = without_buffer(comm)
  return #comm > NAME_COLUMNS and (comm:find "%-%d+%s+[(%[]" or comm:find "  ") ~= nil
end

---`<...>` and `<7952>` mean that the name was not known when the text was printed.
---@param comm string
---@return string?
function heads.real_name(comm)
  comm = without_buffer(comm)
  if comm == "<...>" or comm:find "^<%d+>$" or holds_cut_line(comm) then
    return nil
  end
  return comm
end

---@param rows lutra.Table # with `comm`
---@return boolean
function heads.has_cut_lines(rows)
  return rows:group("comm"):map("comm", "cut", holds_cut_line):value "count(cut)" > 0
end

---@param trace lutra.Trace
---@param distinct lutra.Table # with `comm`
local function report_recordings(trace, distinct)
  local recordings = distinct:map("comm", "file:text", recording_of):where("file"):group "file"
  if #recordings > 1 then
    local message = "it holds several recordings (%s); if they are of several machines, "
      .. "their CPUs and threads are mixed up"
    trace:report {
      kind = "several_recordings",
      message = message:format(recordings:head(10):value "concat(file, ', ')"),
    }
  end
end

---Also warns of what the names show to be wrong.
---@param trace lutra.Trace
---@param events lutra.Table
---@return lutra.Table # each tid, comm and pid that heads have from `since` to `ts`; in order of `ts`
function heads.distinct(trace, events)
  local distinct = events
    :group({ "tid", "comm", "pid" }, { "since = first(ts)", "ts = last(ts)" })
    :sort "ts"
  if heads.has_cut_lines(distinct) then
    trace:report {
      kind = "cut_line",
      message = "lines that are cut short and run into the next",
      rows = events:map("comm", "cut", holds_cut_line):where "cut",
    }
  end
  report_recordings(trace, distinct)
  return distinct
end

---One head may stand for several threads that had the same id in turn. It is then listed once in each one's life.
---@param distinct lutra.Table # from `heads.distinct`
---@param reused lutra.Table # as `identity.reused` gives
---@return lutra.Table # ts, tid, pid, name
function heads.threads(distinct, reused)
  local rows = distinct:map("comm", "name:text", heads.real_name)
  if #reused > 0 then
    local lives = rows:join(reused:select("tid = os_tid", "born = ts"), "tid"):where "born"
    local later = lives:where "born > since and born < ts"
    rows = rows:concat(lives:with "ts = since", later:with "ts = born"):sort "ts"
  end
  return rows:select("ts", "tid", "pid", "name")
end

return heads
