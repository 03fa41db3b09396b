-- formats/ascend/types, validated.
local lutra = require "lutra"

local schema = {}

schema.KINDS = { "hwts", "stars", "aicore", "ts_track", "runtime", "training" }

-- The columns that lutra adds to those of a record.
local TAKEN = { device = true, op = true, op_type = true, raw = true }

---@param field lutra.RecordField
---@param size any # of the record; it is a field's name if sizes vary
---@return boolean
local function lies_past_end(field, size)
  local bits = tonumber(field[2]:match "%d+" or "8")
  local bytes = field.size or bits // 8
  local are_numbers = math.type(size) and math.type(field.at) and math.type(bytes)
  return are_numbers ~= nil and field.at + bytes > size
end

---@param fields lutra.RecordField[]
---@param size any # of the record
---@return string? problem
local function validate_fields(fields, size)
  local seen = {}
  for _, field in ipairs(fields) do
    if not field[1]:find "^[%a_][%w_]*$" then
      return ("'%s' is no name for a field; use letters, digits and _"):format(field[1])
    elseif seen[field[1]] or TAKEN[field[1]] then
      return ("there is a column '%s' already; give the field another name"):format(field[1])
    elseif lies_past_end(field, size) then
      return ("the field '%s' lies past the end of a record of %d bytes"):format(field[1], size)
    end
    seen[field[1]] = true
  end
end

---@param spec lutra.RecordSpec
---@return integer # of the field that holds a record's type
local function type_bits(spec)
  for _, field in ipairs(spec) do
    if field[1] == spec.by and field.bits then
      return field.bits
    end
  end
  return 8
end

---@param spec lutra.RecordSpec
---@return string? problem # unless it is raised
local function validate_record(spec)
  lutra.record(spec)
  local problem, bits = validate_fields(spec, spec.size), type_bits(spec)
  for type, case in pairs(spec.cases or {}) do
    problem = problem or validate_fields(case, spec.size)
    if not problem and type >> bits ~= 0 then
      problem = ("no record can have the type %d: the highest is %d"):format(type, (1 << bits) - 1)
    end
  end
  return problem
end

local FIELDS = { list = "table" }
local RECORD = {
  list = "table",
  required = { "size" },
  fields = {
    size = "integer|string",
    magic = "table",
    endian = "string",
    by = "string",
    cases = { keys = "integer", values = FIELDS },
  },
  check = validate_record,
}

---@param spec lutra.RecordSpec
---@return table<string, true> # the names of the fields of any type
local function field_names(spec)
  local names = {}
  for _, field in ipairs(spec) do
    names[field[1]] = true
  end
  for _, case in pairs(spec.cases or {}) do
    for _, field in ipairs(case) do
      names[field[1]] = true
    end
  end
  return names
end

---lutra's tables are made from the bundled fields, so an override must keep them all.
---@param types table<string, lutra.RecordSpec>
---@return string? problem
local function lacking_field(types)
  for kind, bundled in pairs(lutra.original "formats/ascend/types") do
    local names, lacking = field_names(types[kind]), {}
    for name in pairs(field_names(bundled)) do
      if not names[name] then
        table.insert(lacking, name)
      end
    end
    if #lacking > 0 then
      table.sort(lacking)
      return ("%s has lost the field '%s'; add a type as cases[N] = { ... }"):format(
        kind,
        lacking[1]
      )
    end
  end
end

local SHAPE = { required = schema.KINDS, fields = {}, check = lacking_field }
for _, kind in ipairs(schema.KINDS) do
  SHAPE.fields[kind] = RECORD
end

schema.types, schema.bundled = lutra.editable("formats/ascend/types", SHAPE)

---@param kind string
---@return integer[] # the types that have a case, in ascending order
function schema.known_types(kind)
  local known = {}
  for type in pairs(schema.types[kind].cases or {}) do
    table.insert(known, type)
  end
  table.sort(known)
  return known
end

return schema
