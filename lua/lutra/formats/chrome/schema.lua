-- Validates formats/chrome/producers, and gives its entries in the order of their keys.
local lutra = require "lutra"

---@class lutra.CollectiveMembers
---@field op? string
---@field group? string
---@field group_size? string
---@field elements? string[]
---@field type? string
---@field widths? table<string, integer>

---@class lutra.Producer
---@field name string
---@field sign string
---@field roles? string[][] # each a role, and its condition
---@field device? string
---@field stream? string
---@field launch_id? string[]
---@field operator_id? string[]
---@field tasks? { type: string, computing?: string, never?: string[], compute: string[] }
---@field origin_flows? string
---@field backward_flows? string
---@field shape? string
---@field bytes? string
---@field collective? lutra.CollectiveMembers
---@field memory? table<string, string>
---@field ascend_folder? boolean
---@field writes_at_end? boolean

local ROLES = {
  "sum",
  "derived",
  "compute",
  "communication",
  "copy",
  "task",
  "wait",
  "launch",
  "operator",
  "annotation",
  "function",
  "step",
}

-- What a condition may read.
local DESCRIBED = lutra
  .builder({ "name:text", "category:text", "process:text", "track:text" })
  :finish()
  :with { "is_collective = false", "process_name = name", "label = name", "thread = name" }

---@type lutra.Shape
local EXPRESSION = {
  type = "string",
  check = function(text)
    DESCRIBED:select { value = text }
  end,
}

---@type lutra.TableShape
local PRODUCER = {
  required = { "name", "sign" },
  fields = {
    name = "string",
    sign = EXPRESSION,
    roles = {
      list = {
        required = { 1, 2 },
        fields = { { type = "string", what = "role", one_of = ROLES }, EXPRESSION },
      },
    },
    device = EXPRESSION,
    stream = "string",
    launch_id = { list = "string" },
    operator_id = { list = "string" },
    tasks = {
      required = { "type", "compute" },
      fields = {
        type = "string",
        computing = EXPRESSION,
        never = { list = "pattern" },
        compute = { list = "string" },
      },
    },
    origin_flows = "string",
    backward_flows = "string",
    shape = "string",
    bytes = "string",
    collective = {
      fields = {
        op = "string",
        group = "string",
        group_size = "string",
        elements = { list = "string" },
        type = "string",
        widths = { values = "integer" },
      },
    },
    memory = {
      required = { "name", "device", "type", "is_device", "allocated", "reserved" },
      values = "string",
    },
    ascend_folder = "boolean",
    writes_at_end = "boolean",
  },
}

function PRODUCER.check(producer)
  for _, role in ipairs(producer.roles or {}) do
    if role[1] == "task" and not producer.tasks then
      return "the role task needs `tasks`, which says which of them are work"
    end
  end
end

local PRODUCERS = lutra.editable("formats/chrome/producers", { keys = "string", values = PRODUCER })

local keys = {}
for key in pairs(PRODUCERS) do
  table.insert(keys, key)
end
table.sort(keys)

---@type lutra.Producer[]
local producers = {}
for index, key in ipairs(keys) do
  producers[index] = PRODUCERS[key]
end

return producers
