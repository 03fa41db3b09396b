-- Choosing rows by their process or thread, as --process and --thread do.
local lists = require "lutra.base.lists"
local settings = require "lutra.base.settings"

---@class lutra.OwnerKind
---@field option "process"|"thread"
---@field ids string[] # the two columns that may hold the id
---@field name string # the column that may hold the name
---@field named_in "processes"|"threads" # the table that names the ids

---@type lutra.OwnerKind[]
local OWNERS = {
  { option = "process", ids = { "process", "pid" }, name = "process_name", named_in = "processes" },
  { option = "thread", ids = { "tid", "track" }, name = "thread", named_in = "threads" },
}

local ID_IN = { processes = "pid", threads = "tid" }
local RECORDED_IN = { processes = "os_pid", threads = "os_tid" }

---@param trace lutra.Trace
---@param name "processes"|"threads"
---@param column string
---@return lutra.Table? # `id` as text, and that column as `found`
local function known(trace, name, column)
  local rows = trace:has(name) and trace[name]
  if rows and rows:has(ID_IN[name]) and rows:has(column) then
    return rows:group(
      ("id = tostring(%s)"):format(ID_IN[name]),
      ("found = last(%s)"):format(column)
    )
  end
end

---@param trace lutra.Trace
---@param keys lutra.Table
---@param owner lutra.OwnerKind
---@return lutra.Table # with the owner's `id` and the `recorded` one as text, and its `name`
local function identified(trace, keys, owner)
  local first, second = table.unpack(owner.ids)
  keys = keys:with(("id = tostring(%s) or tostring(%s)"):format(first, second))
  local pids = owner.option == "process" and known(trace, "threads", "pid")
  if pids then
    keys = keys:with("thread_id = tostring(tid)"):join(pids, "thread_id = id")
    keys = keys:with("id = id or tostring(found)"):drop "found"
  end
  local recorded = known(trace, owner.named_in, RECORDED_IN[owner.named_in])
  if recorded then
    keys = keys:join(recorded, "id"):with("recorded = tostring(found)"):drop "found"
  else
    keys = keys:with(("recorded = tostring(%s)"):format(second))
  end
  local names = known(trace, owner.named_in, "name")
  if names then
    keys = keys:join(names, "id")
  else
    keys = keys:ensure "found"
  end
  keys = keys:with(("name = tostring(%s) or found or id"):format(owner.name))
  local labels = known(trace, owner.named_in, "label")
  if not labels then
    return keys
  end
  return keys
    :drop("found")
    :join(labels, "id")
    :with "name = if found then name .. ' ' .. found else name end"
end

---@param keys lutra.Table # with `id`, `recorded` and `name`
---@param given string
---@return lutra.Table # `_is_chosen`
local function chosen(keys, given)
  if given:find "^%d+$" then
    return keys:select({ "_is_chosen = id == $given or recorded == $given" }, { given = given })
  end
  local rows = keys:map("name", "_is_chosen:bool", function(name)
    return name:lower():find(given:lower(), 1, true) ~= nil
  end)
  return rows:select "_is_chosen"
end

local MOST_LISTED = 6

---@param owner lutra.OwnerKind
---@param given string
---@param found lutra.Table # `id` and `name` of the rows' owners, and whether each `_is_chosen`
local function tell_of_choice(owner, given, found)
  local names = found:where("_is_chosen"):group "name"
  if #names > 1 and not given:find "^%d+$" then
    local listed = names:head(MOST_LISTED):value "concat(name, ', ')"
    if #names > MOST_LISTED then
      listed = listed .. ", and more"
    end
    settings.log:note(("--%s %s takes %s"):format(owner.option, given, listed))
  elseif #names == 0 and #found > 0 then
    local message = ("--%s %s matches none of these rows"):format(owner.option, given)
    if found:value "count(id)" < #found then
      message = ("%s; the trace does not know the %s of some or all of them"):format(
        message,
        owner.option
      )
    end
    settings.log:note(message)
  end
end

---@param trace lutra.Trace
---@param rows lutra.Table
---@param options lutra.Selection
---@return lutra.Table
return function(trace, rows, options)
  for _, owner in ipairs(OWNERS) do
    local given = options[owner.option]
    if given then
      local keys = lists.sorted_keys(lists.set { "tid", owner.name, table.unpack(owner.ids) })
      local marks = rows:ensure(table.unpack(keys)):per(keys, function(distinct)
        if #distinct == 1 and not next(distinct:record()) then
          local message = "--%s matches nothing, since these rows name no %s"
          trace:report {
            kind = "no_" .. owner.option,
            message = message:format(owner.option, owner.option),
          }
        end
        local owners = identified(trace, distinct, owner)
        local choice = chosen(owners, tostring(given))
        tell_of_choice(owner, tostring(given), owners:beside(choice))
        return choice
      end)
      rows = rows:beside(marks:select "_is_chosen"):where("_is_chosen"):drop "_is_chosen"
    end
  end
  return rows
end
