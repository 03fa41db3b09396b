-- A trace that holds another, of another format, as Chrome's JSON may hold ftrace text.
local common = require "lutra.trace.common"
local lists = require "lutra.base.lists"
local merge = require "lutra.trace.merge"
local tables = require "lutra.table"

---@param own lutra.Table
---@param theirs lutra.Table
---@return lutra.Table # the rows of both, in order of time
local function put_together(own, theirs)
  if #own == 0 then
    return theirs:ensure(table.unpack(tables.names(own)))
  end
  local all
  if #theirs == 0 then
    all = merge.with_common_types(own, theirs):ensure(table.unpack(tables.names(theirs)))
  else
    all = merge.concat(own, theirs)
  end
  if all:has "ts" then
    return all:sort "ts"
  end
  return all
end

---@param inner lutra.Trace
---@param name string
---@param make? lutra.Maker # the outer trace's own
---@return lutra.Maker
local function with_inner(inner, name, make)
  return function(trace)
    if not make then
      return inner[name]
    end
    local rows, loose = make(trace)
    return put_together(rows, inner[name]), loose
  end
end

---Gives a trace the tables, the span and the facts of the inner one too.
---@param trace lutra.Trace
---@param inner lutra.Trace
return function(trace, inner)
  local reading = trace._format
  local own_span, own_headline = reading.span or common.default_span, reading.headline
  for _, name in ipairs(inner:tables()) do
    if name ~= "problems" then
      reading.tables[name] = with_inner(inner, name, reading.tables[name] or common.DEFAULTS[name])
    end
  end
  function reading.span()
    return own_span(trace)
      :concat(inner:span())
      :group({}, { "first = min(first)", "last = max(last)" })
  end
  function reading.headline(_, facts)
    if own_headline then
      facts = own_headline(trace, facts) or facts
    end
    return lists.extend(facts, inner:headline())
  end
end
