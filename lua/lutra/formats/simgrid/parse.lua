-- Reads one action: the text of a line after its rank.
local grammar = require "lutra.formats.simgrid.grammar"

---@class lutra.Dialect
---@field old boolean
---@field ranks integer
---@field doubles? boolean # an init has made DOUBLE the default type
---@field padded? boolean # 3.18 and 3.19 put an extra field into three collectives

---@class lutra.Action
---@field name string
---@field rule table # from the grammar; empty if the action is unknown
---@field words string[] # the arguments, in the new format but for a tag
---@field is_padded? boolean # the root's gatherV or scatterV as 3.18 and 3.19 wrote it
---@field values table<string, any>
---@field fault? { [1]: string, [2]: string, [3]: string } # kind, severity and message

local parse = {}

local MOST = (1 << 31) - 1
local TEXTS = { double = true, file = true }
local REALS =
  { count = true, rcount = true, total = true, rtotal = true, flops = true, seconds = true }

---@param text string
---@return string[]
local function split(text)
  local words = {}
  for word in text:gmatch "%S+" do
    words[#words + 1] = word
  end
  return words[1] and words or { "" } -- a rank alone on its line has an action with no name
end

---@param name string
---@param word string
---@return any # nil if the word is no such value
local function value_of(name, word)
  if TEXTS[name] then
    return word
  elseif not REALS[name] then
    return math.tointeger(
      tonumber((name == "src" or name == "dst") and word:match "^p(%d+)$" or word)
    )
  end
  local number = tonumber(word)
  if name == "flops" or name == "seconds" then
    return number and number >= 0 and number < math.huge and number + 0.0 or nil
  end
  return number and number > -(1 << 53) and number < 1 << 53 and math.floor(number) or nil
end

---@param action lutra.Action
---@param kind string
---@param message string
---@param severity? string
local function fault(action, kind, message, severity)
  action.fault = action.fault or { kind, severity or "error", message }
end

---@param action lutra.Action
---@param name string
---@param first integer
---@param last integer
local function take(action, name, first, last)
  for at = first, last do
    local value = value_of(name, action.words[at])
    if value == nil then
      return fault(
        action,
        "bad_argument",
        ("%s has '%s' for its %s"):format(action.name, action.words[at], name)
      )
    end
    action.values[name] = at > first and action.values[name] + value or value
  end
end

---Fills `values`, in which a vector is its sum.
---@param action lutra.Action
---@param form string
---@param ranks integer
---@param length integer # of the words that count
---@return table<string, integer> # where each argument is
local function bind(action, form, ranks, length)
  local at, may_stop, places = 1, false, {}
  for name, vector in form:gmatch "([%a[]+)(%*?)" do
    local last = vector == "" and at or at + ranks - 1
    if name == "[" then
      may_stop = true
    elseif last <= length then
      take(action, name, at, last)
      places[name], at, may_stop = at, last + 1, false
    elseif not may_stop then
      fault(
        action,
        "missing_argument",
        ("%s lacks an argument; it takes: %s"):format(
          action.name,
          (form:gsub("%[ (.*)", "[%1]"):gsub("%[ ", ""))
        )
      )
      break
    else
      break
    end
  end
  return places
end

---Takes out the extra field, and puts in the counts that only the root wrote.
---@param name string
---@param words string[]
---@param ranks integer
---@param rank integer
local function unpad(name, words, ranks, rank)
  table.remove(words, math.min(name == "gatherv" and 2 or 1, #words))
  if name == "reducescatter" then
    table.insert(words, math.min(ranks, #words) + 1, "0")
  elseif (#words == 2 or #words == 4) and tonumber(words[2]) ~= rank or #words < ranks + 2 then
    for _ = 1, #words > 0 and ranks or 0 do
      table.insert(words, name == "gatherv" and 2 or 1, "0")
    end
  end
end

---Brings the words of other old writers to the common form.
---@param action lutra.Action
---@param dialect lutra.Dialect
---@param rank integer
local function mend(action, dialect, rank)
  local name, words, ranks = action.name, action.words, dialect.ranks
  action.is_padded = (name == "gatherv" or name == "scatterv")
    and (#words == ranks + 3 or #words == ranks + 5)
  if dialect.padded and (name == "gatherv" or name == "scatterv" or name == "reducescatter") then
    unpad(name, words, ranks, rank)
  elseif name == "alltoallv" and ranks > 1 and #words >= 4 * ranks + 2 then
    for _, first in ipairs { 3 * ranks + 3, ranks + 2 } do -- displacements
      for _ = 1, ranks do
        table.remove(words, first)
      end
    end
  elseif name == "allgather" and table.concat(words, " "):find "%d %a%a" then
    fault(
      action,
      "glued_line",
      "the next line is glued to this one, as SimGrid 3.17 writes it; split them before the rank"
    )
  elseif
    name == "reducescatter"
    and ranks > 1
    and words[1] == "1"
    and (tonumber(words[2] or "") or 0) > 1
  then
    fault(
      action,
      "extra_field",
      "if SimGrid 3.18 or 3.19 wrote this, take out the 1 and put 0 after the counts",
      "warning"
    )
  end
end

---@param action lutra.Action
---@param places table<string, integer>
---@param dialect lutra.Dialect
local function modernise(action, places, dialect)
  local words, values = action.words, action.values
  for _, name in ipairs { "rtype", "type" } do
    if values[name] == grammar.DERIVED then
      local is_last = places[name] == #words
        and (name == "type" or values.type == nil or values.type == grammar.DERIVED)
      local default = dialect.doubles and grammar.DOUBLE or grammar.BYTE
      words[places[name]] = not is_last and tostring(default) or nil
      values[name] = nil
    end
  end
  if action.name == "scan" or action.name == "exscan" then
    table.insert(words, 2, "0")
  elseif action.name == "sendrecv" then
    words[5], words[6] = words[5] or "6", words[6] or "6"
    values.type, values.rtype = tonumber(words[5]), tonumber(words[6])
  elseif action.rule.class == "recv" and not values.rcount then
    words[2] = "-1"
  end
end

---@param action lutra.Action
---@param ranks integer
local function check_peers(action, ranks)
  for _, name in ipairs { "dst", "src", "root" } do
    local peer = action.values[name]
    local is_special = name ~= "root" and peer == grammar.NO_PEER
      or name == "src" and peer == grammar.ANY_SOURCE
    if peer == grammar.UNDEFINED then
      fault(
        action,
        "bad_peer",
        "-333 is any source or no peer; replay needs -555 for the one, and -666 for the other"
      )
    elseif peer and not is_special and (peer < 0 or peer >= ranks) then
      fault(
        action,
        "bad_peer",
        ("%s names rank %d, but there are %d"):format(action.name, peer, ranks)
      )
    end
  end
end

---@param action lutra.Action
local function check_sizes(action)
  local values = action.values
  for _, prefix in ipairs { "", "r" } do
    local code, count = values[prefix .. "type"], values[prefix .. "count"]
    if code == grammar.DERIVED then
      fault(
        action,
        "derived_type",
        "type -1 has lost its size: the volume is unknown, and replay sends 0 bytes",
        "warning"
      )
    elseif code and not grammar.type_sizes[code] then
      fault(action, "bad_type", ("%d is no type's code"):format(code))
    elseif count and count > MOST then
      local wrapped = (count + MOST + 1 & 0xffffffff) - MOST - 1
      fault(
        action,
        "wrapped_count",
        ("replay wraps the count %d to %d"):format(count, wrapped),
        "warning"
      )
    elseif count and count < 0 and prefix == "" then
      fault(action, "bad_argument", "the count is negative")
    end
  end
end

---@param text string
---@param dialect lutra.Dialect
---@param rank integer
---@return lutra.Action
function parse.action(text, dialect, rank)
  local words = split(text)
  local written = table.remove(words, 1)
  local rule = grammar.actions[written:lower()]
  local action = { name = written:lower(), rule = rule or {}, words = words, values = {} }
  if not rule then
    fault(action, "unknown_action", ("replay does not know the action '%s'"):format(written))
    if grammar.other_sends[action.name] then
      bind(action, grammar.actions.send.new, dialect.ranks, #words)
    end
    return action
  elseif dialect.old then
    mend(action, dialect, rank)
  elseif written ~= (rule.spelled or action.name) then
    fault(
      action,
      "unknown_action",
      ("replay knows '%s' only as '%s'"):format(written, rule.spelled or action.name)
    )
  end
  -- Displacements may follow allgatherv's counts, with or without types before them.
  local spare = action.name == "allgatherv" and #words - 1 - dialect.ranks or 0
  local length = spare > 2 and spare <= dialect.ranks and dialect.ranks + 1 or #words
  local form = dialect.old and rule.old or rule.new
  local places = bind(
    action,
    dialect.old and form:gsub("type rtype", "type [ rtype") or form,
    dialect.ranks,
    length
  )
  if dialect.old and not (action.fault and action.fault[2] == "error") then
    dialect.doubles = dialect.doubles or action.values.double ~= nil
    modernise(action, places, dialect)
  end
  check_peers(action, dialect.ranks)
  check_sizes(action)
  return action
end

local OLD_NAMES = {}
for _, name in ipairs(grammar.old_names) do
  OLD_NAMES[name] = true
end

-- So many words are an old line with one type blank, or a new one whose count of 0 was left out.
local ONE_TYPE = { gather = 5, scatter = 5, alltoall = 4, allgather = 4 }

---Which format a line proves, or "either" for a message that fits both. Old types end at BYTE.
---@param text string
---@return "old"|"new"|"either"|nil
function parse.evidence(text)
  local words = split(text)
  local class = (grammar.actions[words[1]:lower()] or {}).class
  local code = math.tointeger(tonumber(words[4] or ""))
  if OLD_NAMES[words[1]] or class == "wait" and #words == 1 then
    return "old"
  elseif (class == "wait" or class == "test") and #words > 3 then
    return "new"
  elseif class == "send" or class == "recv" then
    local may_be_type = code and code >= grammar.DERIVED and code <= grammar.BYTE
    if #words < 4 then
      return "old"
    end
    return #words == 4 and may_be_type and "either" or "new"
  elseif ONE_TYPE[words[1]] == #words then
    return "either"
  elseif words[1]:find "scan$" then
    local by_length = { [2] = "old", [3] = "either" }
    return by_length[#words] or "new"
  elseif words[1] == "sendRecv" and #words < 7 then
    return "old"
  end
end

return parse
