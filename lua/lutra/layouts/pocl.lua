-- The Chrome trace of `lutra pocl`. The columns are those that scripts/pocl.lua prepares.
local lutra = require "lutra"
local meanings = require "lutra.formats.pocl.meanings"
local payload = require "lutra.formats.lttng.payload"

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

local OBJECT_ID = "{payload|object " .. table.concat(meanings.object_keys, "=id ") .. "=id}"

---@type table<string, string|string[]>
local cases = {
  message = head("label", "event")
    .. '"ph": "{ph}", "args": {payload|object read_size=size write_size=size}}',
  server_message = head("label", "msg") .. '"ph": "n", "args": {payload|object}}',
  -- Perfetto drops an instant that has neither a thread nor a scope.
  object = head("label", "event") .. '"ph": "i", "args": ' .. OBJECT_ID .. ', "s": "g"}',
}

---The case for a command's line, by which bars it begins and ends.
---@param opens? boolean # the whole command's bar
---@param ends? boolean # the phase before
---@param begins? boolean # its own phase
---@param closes? boolean # the whole command's bar
---@return string
function layout.command_case(opens, ends, begins, closes)
  return (opens and "[" or "")
    .. (ends and ")" or "")
    .. (begins and "(" or "")
    .. (closes and "]" or "")
end

for bits = 0, 15 do
  local items = {}
  items[#items + 1] = bits & 1 > 0 and of_command("label", "b") or nil
  items[#items + 1] = bits & 2 > 0 and of_command("before", "e") or nil
  items[#items + 1] = bits & 4 > 0 and of_command("phase", "b") or nil
  items[#items + 1] = bits & 8 > 0 and of_command("label", "e") or nil
  cases[layout.command_case(bits & 1 > 0, bits & 2 > 0, bits & 4 > 0, bits & 8 > 0)] = items
end

layout.trace = lutra.template {
  by = "case",
  cases = cases,
  fields = payload,
  before = "[ \n",
  between = "\n,",
  after = "\n] \n",
}

return layout
