local lutra = require "lutra"

---@param trace lutra.Trace
---@return lutra.Table
local function listing(trace)
  local rows = lutra.builder { "name", "rows", "columns" }
  for _, name in ipairs(trace:tables()) do
    local columns = {}
    for index, column in ipairs(trace[name]:columns()) do
      columns[index] = column.name
    end
    rows:add(name, #trace[name], table.concat(columns, " "))
  end
  return rows:finish()
end

---@param trace lutra.Trace
---@param options table
---@return lutra.Table
local function chosen(trace, options)
  local rows = trace[options.name]
  if (options.from or options.to) and not rows:has "ts" then
    lutra.fail(("the table %s has no ts, so it has no window"):format(options.name), 2)
  end
  rows = trace:narrow(trace:owned_by(rows, options), options)
  if options.by and rows:has "dur" then
    return rows:rank(options.by, trace:measure(options.name))
  end
  return options.by and rows:group(options.by, "count = count()"):sort "-count" or rows
end

return lutra.command {
  summary = "Print one of a trace's tables, or list them",
  group = "contents",
  description = "--by gives a row for each key, with its count, and its total if the table has durations.",
  common = { "from", "to", "where", "process", "thread", "by", "sort", top = 0 },
  options = { { "name", help = "the table to print" } },
  run = function(trace, options)
    if not options.name then
      local all = listing(trace):where(options.where or "true"):arranged(options):top(options.top)
      return all,
        function(file)
          local empty = all:where("rows == 0"):value "concat(name, ', ')"
          all
            :where("rows > 0")
            :with_note(all:notes())
            :with_note(empty and "These have no rows: " .. empty)
            :write(file)
        end
    elseif not trace:has(options.name) then
      local names = table.concat(trace:tables(), ", ")
      lutra.fail(("%s has no table '%s'; it has %s"):format(trace.name, options.name, names), 2)
    elseif #trace[options.name] == 0 and options.name ~= "problems" then
      local note = "lutra: %s has no %s; they come from events of which it has none that "
        .. "can be read. With no name, lutra table lists what it has.\n"
      io.stderr:write(note:format(lutra.show(trace.name), options.name))
    end
    return chosen(trace, options):arranged(options):top(options.top)
  end,
}
