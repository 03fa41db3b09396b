-- What the specs of symbols share.
local host = require "spec.support.host"
local lutra = require "lutra"

local naming = {}

-- A trace to report on, in a folder of its own.
function naming.trace(options, folder)
  local path = host.write((folder or host.folder()) .. "/recording", "main;f 1\n")
  local trace = lutra.open(path, { input_format = "folded" })
  for name, value in pairs(options or {}) do
    trace.options[name] = value
  end
  return trace
end

function naming.rows(columns, list)
  local rows = lutra.builder(columns)
  for _, row in ipairs(list) do
    rows:add(table.unpack(row, 1, #columns))
  end
  return rows:finish()
end

-- A list in which false stands for null.
function naming.names(rows)
  local names = {}
  for row, name in rows:rows "name" do
    names[row] = name or false
  end
  return names
end

function naming.warnings(trace)
  return table.concat(trace.problems:values "message", "\n")
end

return naming
