-- Grouping a statement's first table before SQLite sees it, by the columns that are used outside aggregates. SQLite
-- then adds up those partial results, and still does the joins, the conditions and the order.
local errors = require "lutra.base.errors"
local lists = require "lutra.base.lists"
local masked = require "lutra.table.sql.masked"

local LEAST_ROWS = 4096

-- With any of these words, a statement may depend on single rows, or on how often a row comes.
local UNSUITED = lists.set(lists.words [[
  select values over filter natural right full rowid oid _rowid_ random randomblob
  avg total percentile group_concat string_agg json_group_array json_group_object jsonb_group_array jsonb_group_object
]])

-- What may follow a table's name, if it has no alias.
local KEYWORDS = lists.set(lists.words "join left inner cross where group having order limit")

---A statement that is being rewritten.
---@class lutra.Grouping
---@field rows lutra.Table # the first table
---@field alias string # by which the statement calls it
---@field aggregates string[] # that `group` must give
---@field has_percentile? boolean

---@param mask string # of a statement
---@return boolean
local function is_suited(mask)
  local rest = mask:match "^%s*select%f[^%w_](.*)"
  if not rest then
    return false
  end
  local selects_all = rest:find "[,.]%s*%*" or rest:find "^%s*%a*%s*%*%s*[,f]"
  local _, froms = rest:gsub("%f[%w_]from%f[^%w_]", "") -- as in `is distinct from`
  if selects_all or froms > 1 then
    return false
  end
  for word in rest:gmatch "[%w_]+" do
    if UNSUITED[word] then
      return false
    end
  end
  return true
end

---@param grouping lutra.Grouping
---@param argument string # in lower case, such as "dur" or "s.dur"
---@return lutra.ColumnInfo? # if it is just a column of the first table
local function column_in(grouping, argument)
  local alias, name = argument:match "^([%w_]+)%s*%.%s*([%w_]+)$"
  if alias and alias ~= grouping.alias then
    return nil
  end
  for _, column in ipairs(grouping.rows:columns()) do
    if column.name:lower() == (name or argument) then
      return column
    end
  end
end

---@param name string # of a function
---@return boolean
local function is_percentile(name)
  return name == "median" or name:find "^p%d[%d_]*$" ~= nil
end

---@param name string # of a function
---@param argument string
---@param column? lutra.ColumnInfo # that the argument is
---@return string? # the aggregate of a part, as an expression
---@return string? # the SQL that adds such parts up
local function in_parts(name, argument, column)
  if name == "count" and (argument == "*" or argument == "") then
    return "count()", "ifnull(sum(%s), 0)"
  elseif not column then
    return nil
  end
  local call = ("%s(`%s`)"):format(name, column.name)
  local is_number = column.type == "int" or column.type == "float"
  if name == "count" then
    return ("count(`%s` ~= nil)"):format(column.name), "ifnull(sum(%s), 0)"
  elseif name == "sum" and column.type == "int" then -- a sum of floats depends on their order
    return call, "sum(%s)"
  elseif (name == "min" or name == "max") and is_number then
    return call, name .. "(%s)"
  elseif is_percentile(name) and is_number then
    return call, "max(%s)"
  end
end

---Any other minimum, maximum or distinct count is the same however often a row comes, so it can stay as it is.
---@param grouping lutra.Grouping # which gains aggregates
---@param statement string
---@return string? # with aggregates of the parts; nil if some aggregate needs every row
local function with_parts(grouping, statement)
  local mask, pieces, reached = masked(statement), {}, 1
  for first, name, opening in mask:gmatch "%f[%w_]()([%w_]+)%s*()%(" do
    local inside, after = mask:match("^(%b())()", opening)
    local argument = inside:match "^%(%s*(.-)%s*%)$"
    local part, total = in_parts(name, argument, column_in(grouping, argument))
    local counts_rows = name == "count" or name == "sum"
    if part and total then
      table.insert(grouping.aggregates, ("_part%d = %s"):format(#grouping.aggregates + 1, part))
      table.insert(
        pieces,
        statement:sub(reached, first - 1) .. total:format("_part" .. #grouping.aggregates)
      )
      grouping.has_percentile, reached = grouping.has_percentile or is_percentile(name), after
    elseif is_percentile(name) or (counts_rows and not argument:find "^distinct%f[^%w_]") then
      return nil
    end
  end
  return table.concat(pieces) .. statement:sub(reached)
end

local ALIAS = "%f[%w_]as%s+([%w_]+)"

---@param results string # the mask of a statement up to its first table
---@param rest string # and from there on
---@return table<string, true> # its words, but for those that can only be aliases of results
local function words_in(results, rest)
  local aliases = {}
  for alias in results:gsub("%b()", " "):gmatch(ALIAS) do -- in brackets, it is the type of a cast
    aliases[alias] = true
  end
  local unaliased = results:gsub(ALIAS, "") .. " " .. rest
  local body, order = unaliased:match "^(.*)%f[%w_]order%s+by%f[^%w_](.*)$"
  if body and not order:find "%(" then
    unaliased = body
    for term in order:gsub("%f[%w_]limit%f[^%w_].*", ""):gmatch "[^,]+" do
      local bare = term:gsub("%s[ad]e?sc[%s;]*$", ""):match "^%s*([%w_]+)[%s;]*$"
      if not aliases[bare] then
        unaliased = unaliased .. " " .. term
      end
    end
  end
  local words = {}
  for word in unaliased:gmatch "[%w_]+" do
    words[word] = true
  end
  return words
end

---A percentile cannot be added up, so each group of the result must be one part.
---@param mask string # of the statement
---@param keys string[]
---@return boolean
local function has_one_part_each(mask, keys)
  local tables, terms = mask:match "%f[%w_]from%f[^%w_](.-)%f[%w_]group%s+by%f[^%w_](.*)"
  if not tables or tables:find "%f[%w_]join%f[^%w_]" or tables:find "," then
    return false
  end
  for _, keyword in ipairs { "having", "order", "limit" } do
    terms = terms:gsub("%f[%w_]" .. keyword .. "%f[^%w_].*", "")
  end
  local grouped = {}
  for term in terms:gmatch "[^,;]+" do
    grouped[term:match "^%s*(.-)%s*$"] = true
  end
  for _, key in ipairs(keys) do
    if not grouped[key:lower()] then
      return false
    end
  end
  return not terms:find "%("
end

---@param rows lutra.Table
---@param keys string[]
---@return boolean # whether a sample has few enough distinct keys
local function is_worth_grouping(rows, keys)
  local size = math.max(#rows // 32, LEAST_ROWS)
  local places = rows
    :select({})
    :head(size)
    :select({ "n = row() * $stride" }, { stride = #rows // size })
  return #keys <= 32 and #rows:select(keys):pick(places, "n"):group(keys) < size * 3 // 4
end

---@param statement string # that SQLite has accepted
---@param host lutra.CallHost
---@return string? # one that gives the same cells from a smaller table
return function(statement, host)
  local mask = masked(statement)
  local first, name, after = mask:match "%f[%w_]from%s+()([%w_]+)()"
  local has_quoted_names = statement:find '["`[]'
  if not name or has_quoted_names or not is_suited(mask) then
    return nil
  end
  local rows = host.table(name)
  if not rows or #rows < LEAST_ROWS then
    return nil
  end
  local alias = mask:match("^%s+as%s+([%w_]+)", after) or mask:match("^%s+([%w_]+)", after)
  local named_as = ""
  if not alias or KEYWORDS[alias] then
    alias, named_as = name, " as " .. name
  end
  local grouping = { rows = rows, alias = alias, aggregates = {} }
  local head, tail =
    with_parts(grouping, statement:sub(1, first - 1)), with_parts(grouping, statement:sub(after))
  if not head or not tail or #grouping.aggregates == 0 then
    return nil
  end
  local words = words_in(masked(head), masked(tail))
  local keys = lists.filter(rows:_all_names(), function(column)
    if column:find "[^%w_]" then -- it is no single word
      return statement:lower():find(column:lower(), 1, true)
    end
    return words[column:lower()]
  end)
  if
    not is_worth_grouping(rows, keys)
    or (grouping.has_percentile and not has_one_part_each(mask, keys))
  then
    return nil
  end
  -- A sum may overflow here in rows that the statement leaves out.
  local fits, parts = pcall(rows.group, rows, keys, grouping.aggregates)
  if fits then
    return head .. host.offer(parts) .. named_as .. tail
  elseif parts == errors.INTERRUPTED then
    error(parts, 0)
  end
end
