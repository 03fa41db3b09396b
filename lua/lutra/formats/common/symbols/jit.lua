-- Names for code that a JIT compiler made, from the file perf-PID.map that it wrote.
local folders = require "lutra.formats.common.symbols.folders"
local lists = require "lutra.formats.common.symbols.lists"
local lutra = require "lutra"
local ranges = require "lutra.formats.common.symbols.ranges"
local report = require "lutra.formats.common.symbols.report"

---@param trace lutra.Trace
---@param name string
---@return lutra.Source?
local function find_map(trace, name)
  local symfs = folders.symfs(trace)
  local given = symfs
    and (lutra.try_source(symfs .. "/tmp/" .. name) or lutra.try_source(symfs .. "/" .. name))
  return given or trace:neighbour(name) or lutra.try_source("/tmp/" .. name)
end

---@param trace lutra.Trace
---@param places lutra.Table # pid, address
---@return lutra.Table # the `name` of each
return function(trace, places)
  local maps, missing = {}, {}
  for _, pid in places:where("pid"):group("pid", "count = count()"):sort("-count"):rows "pid" do
    local name = ("perf-%d.map"):format(pid)
    local source = find_map(trace, name)
    local map = source and lists.jit_map(source)
    if map and #map > 0 then
      table.insert(maps, map:with("key = $pid", { pid = pid }))
    else
      table.insert(missing, name)
    end
  end
  if #missing > 0 then
    local message = "code that was generated at run time has no names, since no symbols were found in %s; "
      .. "have the runtime write its perf map, and put that beside the recording"
    report.once(trace, "missing_jit_maps", message:format(report.few(missing)))
  end
  if #maps == 0 then
    return places:select "name = null('')"
  end
  return ranges.names(places:select("key = pid", "address"), maps[1]:concat(table.unpack(maps, 2)))
end
