-- Which programs wrote a file, and what role each slice has, by formats/chrome/producers.
local lutra = require "lutra"

local meanings = {}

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
---@field collective? { op?: string, group?: string }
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
  "step",
}

meanings.REPEATS = "role in {'sum', 'derived'}"

-- What a condition may read.
local DESCRIBED = lutra
  .builder({ "name:text", "category:text", "process:text", "track:text" })
  :finish()
  :with { "process_name = name", "label = name", "thread = name" }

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
    collective = { fields = { op = "string", group = "string" } },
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

---@param kinds lutra.Table # the distinct slices, with the columns that a condition may read
---@return lutra.Producer[] # by their keys
function meanings.producers_of(kinds)
  local keys, found = {}, {}
  for key in pairs(PRODUCERS) do
    keys[#keys + 1] = key
  end
  table.sort(keys)
  for _, key in ipairs(keys) do
    found[#found + 1] = #kinds:where(PRODUCERS[key].sign) > 0 and PRODUCERS[key] or nil
  end
  return found
end

---@param kinds lutra.Table
---@param producers lutra.Producer[]
---@return lutra.Table # with `role`, and the number of the `producer` that gives it
function meanings.with_roles(kinds, producers)
  local rows = kinds:with { "role = false and ''", "producer = false and 0" }
  for number, producer in ipairs(producers) do
    for _, entry in ipairs(producer.roles or {}) do
      rows = rows:with({
        ("fits = not role and (%s)"):format(entry[2]),
        "role = fits and $role or role",
        "producer = fits and $number or producer",
      }, { role = entry[1], number = number })
    end
  end
  return rows:ensure("fits"):drop "fits"
end

return meanings
