-- The Chrome trace of `lutra pocl`. The columns are those that analyses/pocl/timeline prepares.
local lutra = require "lutra"
local payload = require "lutra.formats.lttng.payload"
local schema = require "lutra.formats.pocl.schema"

local layout = {}

---@param name string # the column that names the object
---@param category string
---@return string
local function head(name, category)
  return ('{"ts": {time|us.1+}, "name": {%s|json}, "cat": "%s", "id": {key}, "pid": {pid}, '):format(
    name,
    category
  )
end

---@param name string
---@param phase "b"|"e"
---@return string
local function of_command(name, phase)
  return head(name, "event") .. '"args": {payload|object}, "ph": "' .. phase .. '"}'
end

-- A command is one bar, and each of its phases is a bar inside that.
local OPEN, CLOSE = of_command("label", "b"), of_command("label", "e")
local BEGIN, END = of_command("phase", "b"), of_command("before", "e")

local OBJECT_ID = "{payload|object " .. table.concat(schema.object_keys, "=id ") .. "=id}"

---@type table<string, string|string[]>
local cases = {
  -- The lines of commands, by the bars that each opens, ends, begins and closes.
  command = {},
  ["command open"] = { OPEN },
  ["command open begin"] = { OPEN, BEGIN },
  ["command begin"] = { BEGIN },
  ["command end begin"] = { END, BEGIN },
  ["command end"] = { END },
  ["command end close"] = { END, CLOSE },
  ["command close"] = { CLOSE },

  message = head("label", "event")
    .. '"ph": "{ph}", "args": {payload|object read_size=size write_size=size}}',
  server_message = head("label", "msg") .. '"ph": "n", "args": {payload|object}}',
  -- Perfetto drops an instant that has neither a thread nor a scope.
  object = head("label", "event") .. '"ph": "i", "args": ' .. OBJECT_ID .. ', "s": "g"}',
}

layout.trace = lutra.template {
  by = "case",
  cases = cases,
  fields = payload,
  before = "[ \n",
  between = "\n,",
  after = "\n] \n",
}

return layout
