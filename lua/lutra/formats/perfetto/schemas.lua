-- The schemas of the kernel's events in a Perfetto trace: those that lutra lists, and those that the trace describes.
local lutra = require "lutra"
local numbered = require "lutra.formats.common.protobuf.schemas"
local packets = require "lutra.formats.perfetto.packets"

local schemas = {}

local LISTED = lutra.editable("formats/perfetto/events", numbered.LIST)

---@param id integer
---@return lutra.Schema?
function schemas.listed(id)
  return numbered.listed(LISTED, id)
end

local DESCRIPTOR = lutra.protobuf {
  { "id", "int", "11.1" },
  { "name", "bytes", "11.2.1" },
  { "message", "bytes", "11.2" },
}
local DESCRIBED_FIELD = lutra.protobuf {
  { "field", "bytes", "2.1" },
  { "number", "int", "2.3" },
  { "type", "int", "2.5" },
}

-- By protobuf's own numbers for types. Any other is read as a signed integer.
local DESCRIBED_TYPES = { [4] = "uint", [13] = "uint", [9] = "bytes", [12] = "bytes" }

---A newer recorder describes the events that it has no fixed numbers for.
---@param trace lutra.Trace
---@param bundles lutra.Table
---@return table<integer, lutra.Schema>
function schemas.described(trace, bundles)
  local described = packets
    .exploded(trace, bundles:select "bundle", "bundle", DESCRIPTOR)
    :where("id and name")
    :group("id", { "name = first(name)", "message = first(message)" })
  local by_id = {}
  for _, id, name in described:rows("id", "name") do
    by_id[id] = { id = id, name = name, by_name = {} }
  end
  local fields =
    packets.exploded(trace, described, "message", DESCRIBED_FIELD):where "field and number"
  for _, id, number, name, type in fields:rows("id", "number", "field", "type") do
    numbered.add_field(by_id[id], number, name, DESCRIBED_TYPES[type] or "int", false)
  end
  return by_id
end

return schemas
