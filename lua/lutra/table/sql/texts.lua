-- Functions of text in SQL. SQLite asks for one value at a time, but they are fast only on whole columns. So once
-- a query has asked for enough values, the columns that it passes to the function are worked out whole, and later
-- calls look their values up.
local lists = require "lutra.base.lists"
local new_builder = require "lutra.table.builder"

local texts = {}

local FUNCTIONS = {
  { name = "field", arguments = 2, expression = "field(text, $key)" },
  { name = "stem", arguments = 1, expression = "stem(text)" },
  { name = "demangle", arguments = 1, expression = "demangle(text)" },
}

---@param database lutra.Database
function texts.declare(database)
  for number, called in ipairs(FUNCTIONS) do
    database:declare(called.name, called.arguments, number)
  end
end

---@param query lutra.Query
---@param name string # of a function
---@return lutra.Table[] # each with the column `text`
local function columns_passed_to(query, name)
  local found, is_passed = {}, {}
  for argument in query.text:lower():gmatch("%f[%w_]" .. name .. "%s*%(([^,)]*)") do
    is_passed[argument:match "([%w_]*)[^%w_]*$"] = true
  end
  for _, rows in pairs(query.attached) do
    for _, column in ipairs(rows:_all_names()) do
      local type = rows:_held(column):type()
      if is_passed[column:lower()] and (type == "text" or type == "symbol") then
        table.insert(found, rows:select { text = column })
      end
    end
  end
  return found
end

---@param results table<string, string|false> # which gains an entry for each text
---@param rows lutra.Table # with `text`
---@param expression string
---@param key? string
local function add_results(results, rows, expression, key)
  local computed = rows:where("text"):with({ result = expression }, { key = key })
  for _, text, result in computed:rows("text", "result") do
    results[text] = result or false
  end
end

-- One text by itself costs about as much as this many in a column.
local COST_OF_ONE = 200

---@param columns lutra.Table[] # each with `text`
---@param expression string
---@param key? string
---@return fun(text: string): string|false
local function remembering(columns, expression, key)
  local results, budget = {}, 0
  for _, rows in ipairs(columns) do
    budget = budget + #rows
  end
  return function(text)
    if results[text] == nil and budget < COST_OF_ONE then
      for _, rows in ipairs(columns) do
        add_results(results, rows, expression, key)
      end
      columns = {}
    end
    if results[text] == nil then
      local one = new_builder { "text:text" }
      one:add(text)
      add_results(results, one:finish(), expression, key)
      budget = budget - COST_OF_ONE
    end
    return results[text]
  end
end

---@param query lutra.Query
---@return (fun(text: string, key?: string): string|false)[] # in the order in which they were declared
function texts.functions_for(query)
  return lists.map(FUNCTIONS, function(called)
    local by_key = {}
    return function(text, key)
      local result_of = by_key[key or ""]
      if not result_of then
        result_of = remembering(columns_passed_to(query, called.name), called.expression, key)
        by_key[key or ""] = result_of
      end
      return result_of(text)
    end
  end)
end

return texts
