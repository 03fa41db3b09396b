-- Telling the text of perf script from the kernel's, and what only its heads have.
local lutra = require "lutra"

local perf_heads = {}

local THREAD = "{_} {?{_:id}/?}{?{_:id}?}{?-1?} {?[{_:id}] ?}"
local EVENT = "{?{period:int} ?}{spelling:word}:{? {payload:rest}?}"

local rule ---@type lutra.Rule? # made on first use, since most files are told without it

---@return lutra.Rule # whose alternatives are called timed, untimed and kernel
function perf_heads.rule()
  rule = rule
    or lutra.rule {
      { "kernel", "{_}-{_:id} {?({_}) ?}[{_:id}]{_:rest}" },
      {
        "timed",
        THREAD .. "{_:decimal_seconds}: " .. EVENT,
        samples = { { "io 7 10/11 [003] 100.2: 250000 cpu-clock:u:", spelling = "cpu-clock:u" } },
      },
      { "timed", THREAD .. "{_:decimal_seconds}: PERF_RECORD_{_:rest}" },
      { "untimed", THREAD .. EVENT, samples = { { "sh 9 3 page-faults:", period = 3 } } },
      ignore_tabbed = true,
    }
  return rule
end

local MOST_COMMENTS = 100000

---perf script --header prints some lines for each CPU.
---@param source lutra.Source
---@return lutra.Source # what follows the comments at its start
function perf_heads.after_comments(source)
  local start = 1
  for _ = 1, MOST_COMMENTS do
    if source:bytes(start, start) ~= "#" then
      break
    end
    start = (source:find("\n", start) or #source) + 1
  end
  return source:sub(start)
end

---Many a log has lines like a head with no time, so such a head counts only with a frame.
---@param source lutra.Source
---@return boolean
function perf_heads.are_in(source)
  if source:bytes(1, 10) == "# tracer: " then
    return false
  end
  local text = perf_heads.after_comments(source)
  local sample = text:sub(1, math.min(#text, 1 << 13))
  if not sample:find ":" then
    return false
  end
  local heads = sample:match(perf_heads.rule(), { quiet = true })
  local has_frame = "match(indented(raw), '^%s+%x+ %S') or match(payload, '^%x+ %S.* %(.*%)$')"
  return heads:value("count(rule == 'timed')") > heads:value "count(rule == 'kernel')"
    or (
      heads:value "count(rule == 'kernel')" == 0
      and #heads:where("rule == 'untimed'"):where(has_frame) > 0
    )
end

---With some lists of fields, the time would pass for the name of the event or for a part of the thread's.
---@param source lutra.Source # for which `are_in` is true
function perf_heads.refuse_other_fields(source)
  local text = perf_heads.after_comments(source)
  local heads = text:sub(1, math.min(#text, 1 << 13)):match(perf_heads.rule(), { quiet = true })
  local misread = "rule == 'untimed' and match(raw, '^[^:]* %d+%.%d+:')"
  if heads:value "count(rule == 'timed')" == 0 and #heads:where(misread) > 0 then
    local problem = "%s has no event right after each time, or has other fields before the time; "
      .. "print it again with perf script --ns, without -F"
    lutra.fail(problem:format(source.name))
  end
end

---@param source lutra.Source
---@return boolean # whether its last line is surely whole, as one that ends in a module is
function perf_heads.ends_whole(source)
  return source:bytes(math.max(#source - 3, 1)):find "[\n)]%s*$" ~= nil
end

return perf_heads
