local lutra = require "lutra"

---@class lutra.TableOptions: lutra.Options
---@field name? string
---@field all boolean

---@param trace lutra.Trace
---@param options lutra.TableOptions
---@return lutra.Table # name, rows, columns
local function listing(trace, options)
  local rows = lutra.builder { "name:text", "rows:int", "columns:text" }
  for _, name in ipairs(trace:tables()) do
    local columns = {}
    for index, column in ipairs(trace[name]:columns()) do
      columns[index] = column.name
    end
    if options.all or #trace[name] > 0 then
      rows:add(name, #trace[name], table.concat(columns, " "))
    end
  end
  return rows:finish():where(options.where or "true")
end

---@param trace lutra.Trace
---@param options lutra.TableOptions
---@return lutra.Table
local function chosen(trace, options)
  local rows = trace[options.name]
  if (options.from or options.to) and not rows:has "ts" then
    lutra.fail(("the table %s has no ts, so it has no window"):format(options.name), 2)
  end
  rows = trace:narrow(trace:owned_by(rows, options), options)
  if options.by and rows:has "dur" then
    return rows:rank(options.by, trace:measure(options.name))
  elseif options.by then
    return rows:group(options.by, "count = count()"):sort "-count"
  end
  return rows
end

return lutra.command {
  summary = "Print one of a trace's tables, or list them",
  group = "contents",
  description = "--by groups the rows, and gives each group's count and, if the table has durations, its total.",
  common = { "from", "to", "where", "process", "thread", "by", "sort", top = 0 },
  options = {
    { "name", help = "the table to print" },
    { "--all", type = "flag", help = "also list the tables that have no rows" },
  },
  ---@param options lutra.TableOptions
  run = function(trace, options)
    if not options.name then
      return listing(trace, options):listed(options)
    elseif not trace:has(options.name) then
      local names = table.concat(trace:tables(), ", ")
      lutra.fail(("%s has no table '%s'; it has %s"):format(trace.name, options.name, names), 2)
    elseif #trace[options.name] == 0 and options.name ~= "problems" then
      local note = "lutra: %s has no %s: the events for that table were not recorded, or cannot be read. "
        .. "To list the tables that have rows, leave out the name.\n"
      io.stderr:write(note:format(lutra.show(trace.name), options.name))
    end
    return chosen(trace, options):listed(options)
  end,
}
