-- The apps that are installed on an Android device.
local contents = require "lutra.formats.perfetto.contents"
local lutra = require "lutra"

local PACKAGE_LIST = 47

local PACKAGE = lutra.protobuf {
  { "name", "bytes", "1.1" },
  { "uid", "int", "1.2" },
  { "debuggable", "int", "1.3" },
  { "version", "int", "1.5" },
}

---@param trace lutra.Trace
---@return lutra.Table # `packages`
return function(trace)
  local items, lists = contents.untimed(trace, PACKAGE_LIST):select("body"):explode("body", PACKAGE)
  trace:report {
    kind = "damaged_packages",
    message = "parts of the package list left out because they are damaged",
    rows = lists:where("damaged"):select({}):concat(items:where("damaged"):select {}),
    example = false, -- since `problems` is exported
  }
  return items
    :where("name")
    :distinct("name")
    :select("name", "uid", "debuggable = debuggable == 1", "version")
end
