-- formats/ftrace/ffrt, checked, for any format that holds FFRT's markers.
local lutra = require "lutra"

-- stylua: ignore
local STEPS = { "submit", "ready", "start", "reason", "block", "wake", "done", "switch", "call", "return" }
local FIELD_TYPES = { gid = "int", label = "text", reason = "text" }

---@param template string
---@return table<string, string> # the type of each field, by its name
local function fields_of(template)
  local types = {}
  for _, column in ipairs(lutra.source_of(""):match(lutra.rule(template)):columns()) do
    types[column.name] = column.type:gsub("symbol", "text")
  end
  return types
end

local MARKER = {
  required = { 1, 2, 3 },
  fields = {
    { one_of = STEPS, what = "step" },
    { one_of = { "B", "E", "F", "I", "S" }, what = "letter" },
    "string",
  },
  check = function(marker)
    if marker[3]:find "^H:" then
      return "leave out H:, which is no part of a marker's name"
    end
    local types = fields_of(marker[3])
    for name, kind in pairs(types) do
      if FIELD_TYPES[name] ~= kind then
        return ("for {%s}, write one of {gid:int}, {label} and {reason}"):format(name)
      end
    end
    local has_id = marker[2] == "F" or marker[2] == "S"
    if has_id and marker[3]:find "[ |]{gid:%w+}$" then
      return "leave out the number at the end: an S or F marker's id is no part of its name"
    end
    if not has_id and not types.gid then
      return "it needs the task's number, as {gid:int}"
    end
  end,
}

-- The model reads each field's column, so some marker must make it.
local MARKERS = {
  list = MARKER,
  check = function(markers)
    local is_given = {}
    for _, marker in ipairs(markers) do
      for name in pairs(fields_of(marker[3])) do
        is_given[name] = true
      end
    end
    for _, name in ipairs { "gid", "label", "reason" } do
      if not is_given[name] then
        return ("no marker has a {%s}; add yours to the bundled ones with table.insert"):format(
          name
        )
      end
    end
  end,
}

local QUEUE = {
  type = "string",
  check = function(template)
    if fields_of(template).queue ~= "int" then
      return "it needs the queue's number, as {queue:id}"
    end
  end,
}

local COLUMNS = {
  list = "string",
  check = function(definitions)
    return require("lutra.models.ffrt.tasks").validate_columns(definitions)
  end,
}

local ffrt, bundled = lutra.editable("formats/ftrace/ffrt", {
  required = { "workers", "markers", "queue" },
  fields = {
    workers = { list = "pattern" },
    qos = { list = "pattern" },
    markers = MARKERS,
    queue = QUEUE,
    columns = COLUMNS,
  },
})

---A marker that the user has added may be misspelled, so a summary says how many there are.
---@param trace lutra.Trace
---@param facts lutra.Fact[] # which gain them
local function count_added(trace, facts)
  local is_bundled = {}
  for _, marker in ipairs(bundled.markers) do
    is_bundled[marker[3]] = true
  end
  for _, marker in ipairs(ffrt.markers) do
    if not is_bundled[marker[3]] then
      local names = trace.markers:where("phase == $letter", { letter = marker[2] }):select "name"
      local found = names:match("name", lutra.rule { { "fits", marker[3] } })
      table.insert(facts, { "markers " .. marker[3], found:value "count(rule)" })
    end
  end
end

return {
  count_added = count_added,
  markers = ffrt.markers,
  -- An entry for a format's `models`.
  model = {
    "ffrt",
    workers = ffrt.workers,
    qos = ffrt.qos or bundled.qos,
    queue = ffrt.queue,
    columns = ffrt.columns,
  },
}
