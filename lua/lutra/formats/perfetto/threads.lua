-- What a Perfetto trace says of threads and processes, in its process trees and in its tracks' descriptors.
local clocks = require "lutra.formats.perfetto.clocks"
local identity = require "lutra.formats.common.identity"
local lutra = require "lutra"
local packets = require "lutra.formats.perfetto.packets"

local threads = {}

local LISTED_PROCESS =
  lutra.protobuf { { "pid", "int", "1.1" }, { "name", "which_bytes", 1, among = { 3 } } }
local LISTED_THREAD =
  lutra.protobuf { { "tid", "int", "2.1" }, { "name", "bytes", "2.2" }, { "pid", "int", "2.3" } }

---@param trace lutra.Trace
---@return lutra.Table # each process `tree`, and its `ts`
function threads.trees(trace)
  local trees = trace._others:where("tree"):select({ "tree", "time", "key = $BOOT" }, clocks)
  return clocks.converted(trace, trees):select("tree", "ts")
end

---@param trace lutra.Trace
---@return lutra.Table # ts, pid, name
function threads.listed_processes(trace)
  return packets
    .exploded(trace, trace._trees, "tree", LISTED_PROCESS)
    :where("pid")
    :select("ts", "pid", "name = if name ~= '' then name end")
end

---@param trace lutra.Trace
---@return lutra.Table # ts, tid, pid, name
function threads.listed(trace)
  return trace._listed_processes
    :select("ts", "tid = pid", "pid")
    :concat(packets.exploded(trace, trace._trees, "tree", LISTED_THREAD))
    :where("tid > 0")
    :select("ts", "tid", "pid = if pid > 0 then pid end", "name = if name ~= '' then name end")
end

---@param trace lutra.Trace
---@return lutra.Table # pid, name
function threads.processes(trace)
  return identity
    .processes(trace, trace._listed_processes)
    :concat(trace._owners.processes:select("pid", "name"))
    :group("pid", "name = last(name)")
end

---@param trace lutra.Trace
---@return lutra.Table # `threads`, as the kernel's model takes it
function threads.all(trace)
  local kernels = trace._kernel_threads
  if #trace._owners.threads == 0 and trace._packets:value "count(event)" == 0 then
    return kernels
  end
  local writers = trace._placed:where("tid > 0"):group "tid"
  local described = trace._owners.threads:select("tid", "pid", "name", "os_tid")
  local listed = trace._saved:anti_join(kernels, "tid"):select("tid", "pid", "name"):drop "raw"
  local told = kernels:concat(writers, listed, described, kernels:where "renamed")
  return identity.latest(told:semi_join(kernels:concat(writers), "tid"))
end

return threads
