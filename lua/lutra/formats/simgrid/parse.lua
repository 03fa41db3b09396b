-- Reads one action: the text of a line after its rank.
local grammar = require "lutra.formats.simgrid.grammar"
local old_syntax = require "lutra.formats.simgrid.old_syntax"

---@class lutra.Dialect
---@field old boolean
---@field ranks integer
---@field doubles? boolean # an init has made DOUBLE the default type
---@field padded? boolean # 3.18 and 3.19 put an extra field into three collectives

---An entry of the grammar's `actions`.
---@class lutra.ActionRule
---@field class? string
---@field new? string
---@field old? string
---@field async? boolean
---@field flow? "from root"|"to root"
---@field spelled? string # the name that new replay needs, if that is not in lower case

---@alias lutra.ActionFault { kind: string, severity: "error"|"warning", message: string }

---@class lutra.Action
---@field name string
---@field rule lutra.ActionRule # empty if the action is unknown
---@field words string[] # the arguments, in the new format but for a tag
---@field is_padded? boolean # the root's gatherV or scatterV as 3.18 and 3.19 wrote it
---@field values table<string, any>
---@field fault? lutra.ActionFault # the first that was found

local parse = {}

local MOST = (1 << 31) - 1
local TEXTS = { double = true, file = true }
local AMOUNTS = { flops = true, seconds = true }
local COUNTS = { count = true, rcount = true, total = true, rtotal = true }

---@param text string
---@return string[] # at least one: a rank alone on its line has an action with no name
function parse.words(text)
  local words = {}
  for word in text:gmatch "%S+" do
    words[#words + 1] = word
  end
  words[1] = words[1] or ""
  return words
end

---@param name string
---@param word string
---@return any # nil if the word is no such value
local function value_of(name, word)
  if TEXTS[name] then
    return word
  elseif name == "src" or name == "dst" then
    word = word:match "^p(%d+)$" or word
  end
  local number = tonumber(word)
  if not number then
    return nil
  elseif AMOUNTS[name] then
    if number >= 0 and number < math.huge then
      return number + 0.0
    end
  elseif COUNTS[name] then -- one may be written as 1e6
    if number > -(1 << 53) and number < 1 << 53 then
      return math.floor(number)
    end
  else
    return math.tointeger(number)
  end
end

---@param action lutra.Action
---@param kind string
---@param message string
---@param severity? string
local function fault(action, kind, message, severity)
  action.fault = action.fault or { kind = kind, severity = severity or "error", message = message }
end

---Reads one argument from some words. A vector is kept as its sum.
---@param action lutra.Action
---@param name string
---@param first integer
---@param last integer
local function read_argument(action, name, first, last)
  for at = first, last do
    local value = value_of(name, action.words[at])
    if value == nil then
      return fault(
        action,
        "bad_argument",
        ("%s has '%s' for its %s"):format(action.name, action.words[at], name)
      )
    elseif at > first then
      value = value + action.values[name]
    end
    action.values[name] = value
  end
end

---@param action lutra.Action
---@param form string
local function report_missing(action, form)
  local shown = form:gsub("%[ (.*)", "[%1]"):gsub("%[ ", "")
  fault(
    action,
    "missing_argument",
    ("%s lacks an argument; it takes: %s"):format(action.name, shown)
  )
end

---Fills the action's `values`.
---@param action lutra.Action
---@param form string # from the grammar
---@param ranks integer
---@param length integer # of the words that count
---@return table<string, integer> # where each argument is
local function bind(action, form, ranks, length)
  local at, may_stop, places = 1, false, {}
  for name, vector in form:gmatch "([%a[]+)(%*?)" do
    local last = at
    if vector == "*" then
      last = at + ranks - 1
    end
    if name == "[" then
      may_stop = true
    elseif last <= length then
      read_argument(action, name, at, last)
      places[name], at, may_stop = at, last + 1, false
    else
      if not may_stop then
        report_missing(action, form)
      end
      break
    end
  end
  return places
end

---@param name string # of an argument
---@param peer integer
---@return boolean # whether it stands for any rank, or for none
local function is_special(name, peer)
  if peer == grammar.NO_PEER then
    return name ~= "root"
  end
  return name == "src" and peer == grammar.ANY_SOURCE
end

---@param action lutra.Action
---@param ranks integer
local function check_peers(action, ranks)
  for _, name in ipairs { "dst", "src", "root" } do
    local peer = action.values[name]
    if peer == grammar.UNDEFINED then
      fault(
        action,
        "bad_peer",
        "-333 is any source or no peer; replay needs -555 for the one, and -666 for the other"
      )
    elseif peer and not is_special(name, peer) and (peer < 0 or peer >= ranks) then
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

---Displacements may follow allgatherv's counts, with or without types before them.
---@param action lutra.Action
---@param ranks integer
---@return integer # how many of its words are read
local function words_to_read(action, ranks)
  local after_counts = #action.words - 1 - ranks
  if action.name == "allgatherv" and after_counts > 2 and after_counts <= ranks then
    return ranks + 1
  end
  return #action.words
end

---@param action lutra.Action
---@param dialect lutra.Dialect
---@param rank integer
local function read_old(action, dialect, rank)
  action.fault = old_syntax.normalize(action, dialect, rank)
  local form = assert(action.rule.old or action.rule.new):gsub("type rtype", "type [ rtype")
  local places = bind(action, form, dialect.ranks, words_to_read(action, dialect.ranks))
  if not action.fault or action.fault.severity ~= "error" then
    dialect.doubles = dialect.doubles or action.values.double ~= nil
    old_syntax.modernize(action, places, dialect)
  end
end

---@param action lutra.Action
---@param written string # its name
---@param ranks integer
local function read_new(action, written, ranks)
  local expected = action.rule.spelled or action.name
  if written ~= expected then
    fault(action, "unknown_action", ("replay knows '%s' only as '%s'"):format(written, expected))
  end
  bind(action, assert(action.rule.new), ranks, words_to_read(action, ranks))
end

---@param text string
---@param dialect lutra.Dialect
---@param rank integer
---@return lutra.Action
function parse.action(text, dialect, rank)
  local words = parse.words(text)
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
    read_old(action, dialect, rank)
  else
    read_new(action, written, dialect.ranks)
  end
  check_peers(action, dialect.ranks)
  check_sizes(action)
  return action
end

return parse
