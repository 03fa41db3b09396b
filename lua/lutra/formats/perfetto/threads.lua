-- What a Perfetto trace's process trees say of threads and processes.
local clocks = require "lutra.formats.perfetto.clocks"
local identity = require "lutra.formats.common.identity"
local lutra = require "lutra"
local packets = require "lutra.formats.perfetto.packets"

local threads = {}

local LISTED_PROCESS =
  lutra.protobuf { { "pid", "int", "1.1" }, { "name", "which_bytes", 1, among = { 3 } } }
local LISTED_THREAD =
  lutra.protobuf { { "tid", "int", "2.1" }, { "name", "bytes", "2.2" }, { "pid", "int", "2.3" } }

---@class lutra.ProcessTrees
---@field all lutra.Table # each `tree`, and its `ts`
---@field processes lutra.Table # ts, pid, name
---@field threads lutra.Table # ts, tid, pid, name

local NAME = "name = if name ~= '' then name end"

---@param trace lutra.Trace
---@param file lutra.PerfettoFile
---@return lutra.ProcessTrees
function threads.trees(trace, file)
  local trees = file.others
    :where("tree")
    :select({ "tree", "time", "key = $boot" }, { boot = clocks.BOOT })
  trees = clocks.converted(file.clocks, trees):select("tree", "ts")
  local processes =
    packets.exploded(trace, trees, "tree", LISTED_PROCESS):where("pid"):select("ts", "pid", NAME)
  local main_threads = processes:select("ts", "tid = pid", "pid")
  local listed = main_threads
    :concat(packets.exploded(trace, trees, "tree", LISTED_THREAD))
    :where("tid > 0")
    :select("ts", "tid", "pid = if pid > 0 then pid end", NAME)
  return { all = trees, processes = processes, threads = listed }
end

---The threads that ran or wrote a track event. A name from the kernel's rename counts first, then the one that a
---program describes, and then a tree's.
---@param of_kernel lutra.Table # the threads that the kernel's events show
---@param described lutra.Table # by programs
---@param listed lutra.Table # in process trees
---@param events lutra.Table # track events, with `tid`
---@return lutra.Table # `threads`, as the kernel's model takes it
function threads.merged(of_kernel, described, listed, events)
  local writers = events:group("tid"):where "tid > 0"
  local told = of_kernel:concat(
    writers,
    listed:anti_join(of_kernel, "tid"):select("tid", "pid", "name"):drop "raw",
    described:select("tid", "pid", "name", "os_tid"),
    of_kernel:where "renamed"
  )
  return identity.latest(told:semi_join(of_kernel:concat(writers), "tid"))
end

return threads
