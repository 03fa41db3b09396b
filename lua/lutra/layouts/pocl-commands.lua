-- How `lutra pocl-commands` looks as text: three tables, so that each fits a screen.
local commands = require "lutra.analyses.pocl.commands"
local phase_names = require "lutra.models.pocl.names"

---@param rows lutra.Table
---@return lutra.Table # their keys: the columns before `count`
local function keys_of(rows)
  local names = {}
  for _, column in ipairs(rows:columns()) do
    if column.name == "count" then
      break
    end
    table.insert(names, column.name)
  end
  return rows:select(names)
end

---@param rows lutra.Table
---@param names table<string, string> # what the trace calls the phases
---@param forms { title: string, column: string }[] # with %s for the phase
---@return lutra.Table
local function by_phase(rows, names, forms)
  local shown = keys_of(rows)
  for _, phase in ipairs(commands.PHASES) do
    for _, form in ipairs(forms) do
      shown = shown:beside(
        rows:select { [form.title:format(names[phase] or phase)] = form.column:format(phase) }
      )
    end
  end
  return shown
end

local FIRST = { { title = "%s", column = "first_%s" } }
local LATER = { { title = "%s_p50", column = "%s_p50" }, { title = "%s_p99", column = "%s_p99" } }

---@param file file*
---@param trace lutra.Trace
---@param rows lutra.Table
return function(file, trace, rows)
  local totals, names =
    keys_of(rows):beside(rows:select("count", "total", "share")), phase_names(trace)
  if rows:value "count(bytes)" > 0 then
    totals = totals:beside(rows:select("bytes", "bytes_per_s"))
  end
  file:write "Running time\n"
  totals:write(file, "table", { bytes_per_s = "human|suffix /s" })
  file:write "\nFirst launches; where several processes have one, the slowest\n"
  by_phase(rows, names, FIRST):write(file)
  file:write "\nLater launches\n"
  by_phase(rows:where "count > 1", names, LATER):write(file)
  for _, note in ipairs(rows:notes()) do
    file:write("\n", note, "\n")
  end
end
