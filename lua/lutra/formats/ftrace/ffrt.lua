-- What FFRT calls its threads and its markers. To add one:
--   lutra new override formats/ftrace/ffrt
return {
  -- Lua patterns for the names of worker threads.
  workers = {
    "^ffrtwk", -- 4.0, and plain Linux
    "^OS_FFRT_%d+_%d", -- 4.1 on; OS_FFRT_Delay, _IO and _Monitor are not workers
    "^ffrt_worker%-",
    "^ffrt_rtg%-",
  },

  -- Lua patterns that capture a worker's QoS from its name.
  qos = { "^ffrtwk/CPU%-(%d+)%-", "^OS_FFRT_(%d+)_%d" },

  -- A step in a task's life, the marker's letter, and a rule for the marker's name. The first that
  -- fits counts. An F marker is an async end with no begin, and carries the task's gid as its id.
  markers = {
    { "submit", "B", "P[{label}]|{gid:int}" }, -- 4.0, 4.1; queues up to 5.0
    { "submit", "F", "P" }, -- 5.0
    { "submit", "B", "P {gid:int}" }, -- 5.1 on
    { "ready", "F", "R" },
    { "start", "B", "FFRT::[{label}]|{gid:int}" }, -- 4.0, 4.1
    { "start", "B", "FFRT{label}|{gid:int}{?@?}" }, -- 5.0 on; hiprofiler leaves a stray @ after some
    { "reason", "B", "FFBK[{reason}]|{gid:int}" }, -- 4.0, 4.1
    { "reason", "B", "FFBK{reason}|{gid:int}" }, -- 5.0 on
    { "block", "F", "B" },
    { "wake", "B", "FFWK|{gid:int}" },
    { "done", "F", "F" },
    { "switch", "F", "Co" }, -- up to 5.0
    { "call", "F", "E" }, -- a queue item's function begins: 4.1, 5.0
    { "return", "F", "D" }, -- and ends: 5.0; in 4.1 it ends with "done"
  },

  -- A rule for the label with which a task is submitted to a queue.
  queue = "sq_{queue:id}",

  -- More columns for the table `tasks` and the reports on it, each such as "wait = start - submit".
  columns = {},
}
