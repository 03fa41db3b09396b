-- The arguments of actions as SimGrid wrote them before 3.20, whose releases differ among themselves.
local grammar = require "lutra.formats.simgrid.grammar"

local old_syntax = {}

---Takes out the extra field of 3.18 and 3.19, and puts in the counts that only the root wrote.
---@param name string
---@param words string[]
---@param ranks integer
---@param rank integer
local function unpad(name, words, ranks, rank)
  local counts_at = 1
  if name == "gatherv" then
    counts_at = 2
  end
  table.remove(words, math.min(counts_at, #words))
  if name == "reducescatter" then
    table.insert(words, math.min(ranks, #words) + 1, "0")
    return
  end
  local names_other_root = (#words == 2 or #words == 4) and tonumber(words[2]) ~= rank
  if #words > 0 and (names_other_root or #words < ranks + 2) then
    for _ = 1, ranks do
      table.insert(words, counts_at, "0")
    end
  end
end

---@param words string[] # of an alltoallv, with displacements after each vector of counts
---@param ranks integer
local function remove_displacements(words, ranks)
  for _, first in ipairs { 3 * ranks + 3, ranks + 2 } do
    for _ = 1, ranks do
      table.remove(words, first)
    end
  end
end

---@type lutra.ActionFault
local GLUED_LINE = {
  kind = "glued_line",
  severity = "error",
  message = "the next line is glued to this one, as SimGrid 3.17 writes it; split them before the rank",
}

---@type lutra.ActionFault
local EXTRA_FIELD = {
  kind = "extra_field",
  severity = "warning",
  message = "if SimGrid 3.18 or 3.19 wrote this, take out the 1 and put 0 after the counts",
}

---Brings the words of each release to the form that the grammar calls `old`.
---@param action lutra.Action
---@param dialect lutra.Dialect
---@param rank integer
---@return lutra.ActionFault? # if that cannot be done
function old_syntax.normalize(action, dialect, rank)
  local name, words, ranks = action.name, action.words, dialect.ranks
  local is_gather_or_scatter = name == "gatherv" or name == "scatterv"
  local has_padded_length = #words == ranks + 3 or #words == ranks + 5
  local may_be_padded = is_gather_or_scatter or name == "reducescatter"
  action.is_padded = is_gather_or_scatter and has_padded_length
  if dialect.padded and may_be_padded then
    unpad(name, words, ranks, rank)
  elseif name == "alltoallv" and ranks > 1 and #words >= 4 * ranks + 2 then
    remove_displacements(words, ranks)
  elseif name == "allgather" and table.concat(words, " "):find "%d %a%a" then
    return GLUED_LINE
  elseif
    name == "reducescatter"
    and ranks > 1
    and words[1] == "1"
    and (tonumber(words[2] or "") or 0) > 1
  then
    return EXTRA_FIELD
  end
end

---The type -1 stands for the default type. It is left out where it can be, and is otherwise named.
---@param action lutra.Action
---@param places table<string, integer>
---@param dialect lutra.Dialect
local function replace_default_types(action, places, dialect)
  local words, values, default = action.words, action.values, grammar.BYTE
  if dialect.doubles then
    default = grammar.DOUBLE
  end
  for _, name in ipairs { "rtype", "type" } do
    if values[name] == grammar.DERIVED then
      local is_last = places[name] == #words
      local follows_real_type = name == "rtype"
        and values.type ~= nil
        and values.type ~= grammar.DERIVED
      if is_last and not follows_real_type then
        table.remove(words)
      else
        words[places[name]] = tostring(default)
      end
      values[name] = nil
    end
  end
end

---Brings the words to the new form, but for a message's tag.
---@param action lutra.Action
---@param places table<string, integer> # of each argument among the words
---@param dialect lutra.Dialect
function old_syntax.modernize(action, places, dialect)
  replace_default_types(action, places, dialect)
  local words, values = action.words, action.values
  if action.name == "scan" or action.name == "exscan" then
    table.insert(words, 2, "0")
  elseif action.name == "sendrecv" then
    local byte = tostring(grammar.BYTE)
    words[5], words[6] = words[5] or byte, words[6] or byte
    values.type, values.rtype = tonumber(words[5]), tonumber(words[6])
  elseif action.rule.class == "recv" and not values.rcount then
    words[2] = "-1"
  end
end

return old_syntax
