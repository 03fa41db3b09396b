-- A trace that holds another, of another format, as Chrome's JSON may hold ftrace text.
local common = require "lutra.trace.common"
local lists = require "lutra.base.lists"
local operators = require "lutra.table.expression.operators"
local tables = require "lutra.table"

---Rows end to end. A column that is numbers in one table and text in the other becomes text.
---@param own lutra.Table
---@param theirs lutra.Table
---@return lutra.Table
local function put_together(own, theirs)
  for _, name in ipairs(tables.names(own)) do
    local as_text = { [name] = ("`%s` .. ''"):format(name) }
    local other_type = theirs:has(name) and tables.held(theirs, name):type() or "null"
    if #own == 0 and theirs:has(name) then
      own = own:drop(name)
    elseif not operators.common_type(tables.held(own, name):type(), other_type) then
      own, theirs = own:with(as_text), theirs:with(as_text)
    end
  end
  if #own == 0 then
    return theirs:ensure(table.unpack(tables.names(own)))
  end
  local all = #theirs > 0 and own:concat(theirs) or own:ensure(table.unpack(tables.names(theirs)))
  return all:has "ts" and all:sort "ts" or all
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
---@param own_span fun(trace: lutra.Trace): lutra.Table
return function(trace, inner, own_span)
  local reading, headline = trace._format, trace._format.headline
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
    return lists.extend(headline and headline(trace, facts) or facts, inner:headline())
  end
end
