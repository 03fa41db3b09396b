-- Tells an old trace from a new one, by a vote of its lines.
local grammar = require "lutra.formats.simgrid.grammar"
local parse = require "lutra.formats.simgrid.parse"

local dialects = {}

---@alias lutra.Evidence "old"|"new"|"either"

local OLD_NAMES = {}
for _, name in ipairs(grammar.old_names) do
  OLD_NAMES[name] = true
end

-- So many words are an old line with one type blank, or a new one whose count of 0 was left out.
local ONE_TYPE = { gather = 5, scatter = 5, alltoall = 4, allgather = 4 }

---A fourth word is an old message's type, or a new one's count. Old types end at BYTE.
---@param words string[] # of a send or receive
---@return lutra.Evidence
local function vote_of_message(words)
  local code = math.tointeger(tonumber(words[4] or ""))
  if #words < 4 then
    return "old"
  elseif #words == 4 and code and code >= grammar.DERIVED and code <= grammar.BYTE then
    return "either"
  end
  return "new"
end

---@param text string
---@return lutra.Evidence? # nil for a line that means the same in both
local function vote_of(text)
  local words = parse.words(text)
  local class = (grammar.actions[words[1]:lower()] or {}).class
  if OLD_NAMES[words[1]] or (class == "wait" and #words == 1) then
    return "old"
  elseif (class == "wait" or class == "test") and #words > 3 then
    return "new"
  elseif class == "send" or class == "recv" then
    return vote_of_message(words)
  elseif ONE_TYPE[words[1]] == #words then
    return "either"
  elseif words[1]:find "scan$" then
    local by_length = { [2] = "old", [3] = "either" }
    return by_length[#words] or "new"
  elseif words[1] == "sendRecv" and #words < 7 then
    return "old"
  end
end

---@param source lutra.Source # that starts with a file
---@param rows lutra.Table # text, and `times` if a row stands for several lines
---@return lutra.Evidence?
function dialects.evidence(source, rows)
  if source:parts()[1]:bytes(1, 64):find "^%s*# version: " then
    return "new"
  end
  local votes = { old = 0, new = 0, either = 0, none = 0 }
  local counted = "n = count()"
  if rows:has "times" then
    counted = "n = sum(times)"
  end
  for _, text, count in rows:group("text", counted):rows() do
    local vote = vote_of(text) or "none"
    votes[vote] = votes[vote] + count
  end
  if votes.new > votes.old then
    return "new"
  elseif votes.old > 0 then
    return "old"
  elseif votes.either > 0 then
    return "either"
  end
end

---A trace is old unless something proves it new. Warns if that is a guess that matters.
---@param trace lutra.Trace
---@param evidence? lutra.Evidence
---@return boolean
function dialects.is_old(trace, evidence)
  if evidence == "either" then
    trace:report {
      kind = "assumed_old",
      message = "its lines fit both formats, and are read as old; if they are new, give --dialect new",
      count = 1,
    }
  end
  return evidence ~= "new"
end

return dialects
