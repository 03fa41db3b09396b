-- The frames that perf script prints under a sample, the leaf first. They are most of its text, so equal callers are
-- split only once, and equal lines are read only once.
local lutra = require "lutra"

local perf_frames = {}

local LEAF = lutra.rule "{leaf:text}{?\n{callers:rest}?}"
local LINES = lutra.split { "\n" }
local CALLERS = lutra.split { "\n", backwards = true }

-- The module is the last balanced bracket, since both it and the name may have others.
local FRAME = lutra.rule {
  {
    "frame",
    "{address:hex} {symbol:text} {bracket:block}",
    samples = { { "2f00 f(int (*)()) const+0x4 (/a (old).so)", bracket = "(/a (old).so)" } },
  },
  { "frame", "{address:hex} {bracket:block}", samples = { "1c00 (/bin/sh)" } },
  { "frame", "{address:hex}{? {symbol:rest}?}", samples = { "1c00 main" } },
  { "other", "{?{_:[ ]}?}" }, -- a blank line
  { "other", "{_}:{_:id}{? ({_})?}", samples = { "app.c:12 (inlined)" } }, -- the source lines of -F +srcline
  { "other", "{_}[{_:hex}]", samples = { "libc.so.6[2724a]" } },
}
local WHOLE_SYMBOL = lutra.rule "{_:hex} {whole:rest}"
local SYMBOL = lutra.rule "{name}{?+0x{_:hex}?}"

---@param module string
---@return string
local function kind_of(module)
  for _, pattern in ipairs {
    "^%[kernel",
    "^%[guest%.kernel",
    "/vmlinu[xz][^/]*$",
    "%.ko$",
    "%.ko%.%a+$",
  } do
    if module:find(pattern) then
      return "kernel"
    end
  end
  if
    module:find "/perf%-%d+%.map$"
    or module:find "/jitted%-%d+%-%d+%.so$"
    or module:find "^%[JIT"
  then
    return "jit"
  end
  return "user"
end

---@param lines lutra.Table # `line`
---@return lutra.Table # for each: rule, address, symbol, name, module, kind, is_inlined
local function frames_in(lines)
  local rows = lines
    :with("line = if ends(line, '\\r') then sub(line, 1, -2) else line end")
    :match("line", FRAME)
    :with "has_module = starts(bracket, '(')"
  if rows:value "count(has_module == false)" > 0 then -- a name that ends as "f [clone .cold]" does
    rows = rows
      :match("line", WHOLE_SYMBOL)
      :with "symbol = if has_module == false then whole else symbol end"
  end
  return rows
    :match("symbol", SYMBOL)
    :with({
      "place = if has_module then sub(bracket, 2, -2) .. '' end",
      "module = if not (place in {'inlined', '[unknown]'}) then place end",
    })
    :map("module", "kind:text", kind_of)
    :select {
      "rule",
      "address",
      "symbol",
      "name = if not (name in {'', '[unknown]'}) then demangle(name) end",
      "module",
      "kind = if address >= 0xffff000000000000 then 'kernel' else kind end",
      "is_inlined = place == 'inlined'",
    }
end

---@param texts lutra.Table # `payload`
---@return lutra.Table # `is_frame`, for each
function perf_frames.told(texts)
  return texts
    :select("payload")
    :match("payload", FRAME)
    :select "is_frame = rule == 'frame' and symbol ~= nil"
end

---@param trace lutra.Trace
---@param rows lutra.Table # with `line`
---@return lutra.Table # those that are frames, with the columns of `frames_in`
local function read(trace, rows)
  rows = rows:per("line", frames_in)
  trace:report {
    kind = "unreadable_frame",
    message = "unreadable lines in call stacks",
    rows = rows:where "not rule",
  }
  return rows:drop "line"
end

---An inlined function is in the module of the one around it, which has the same address.
---@param callers lutra.Table
---@return lutra.Table
local function with_modules_of_inlined(callers)
  if callers:value "count(is_inlined)" == 0 then
    return callers
  end
  return callers:over({ "chain", "address" }, { "module = last(module)", "kind = last(kind)" })
end

---@param trace lutra.Trace
---@param samples lutra.Table # with `lines`, which is not empty
---@return lutra.Table # `stack_frames`
---@return lutra.Table # for each sample: the `frame` of its leaf, its `depth`, and whether it `is_damaged`
function perf_frames.chained(trace, samples)
  local parts = samples:select("lines"):match("lines", LEAF):over("callers", "chain = first(row())")
  local lines = parts:where("chain == row()"):select("chain", "callers"):explode("callers", CALLERS)
  local callers = read(trace, lines:select("chain", "line = raw")):where "rule ~= 'other'"
  callers =
    with_modules_of_inlined(callers:drop "raw"):with "parent = if chain == chain[row() - 1] then row() - 1 end"
  local chains = callers:group("chain", {
    "parent = last(row())",
    "depth = count(not is_inlined)",
    "is_damaged = count(not rule) > 0",
  })
  local leaves = read(trace, parts:select("chain", "line = leaf")):drop("raw"):join(chains, "chain")
  local outer =
    callers:select("outer_address = address", "outer_module = module", "outer_kind = kind")
  leaves = leaves:beside(outer:pick(leaves, "parent")):with {
    "is_inside = is_inlined and address == outer_address",
    "module = if is_inside then outer_module else module end",
    "kind = if is_inside then outer_kind else kind end",
  }
  local columns = { "parent", "name", "module", "kind" }
  return callers:select(columns):concat(leaves:select(columns)),
    leaves:select({
      "frame = $before + row()",
      "depth = (depth or 0) + (if is_inlined then 0 else 1 end)",
      "is_damaged = is_damaged or not rule",
    }, { before = #callers })
end

---@param events lutra.Table
---@return lutra.Table # for each, its `stack`: a line for each frame, without address and module
function perf_frames.texts(events)
  local numbered = events:select("event = row()", "lines = indented(raw)")
  local texts = numbered
    :explode("lines", LINES)
    :select("event", "line = raw")
    :per("line", frames_in)
    :where("rule == 'frame'")
    :group("event", "stack = concat(symbol, '\\n')")
  return numbered:join(texts, "event"):select "stack"
end

return perf_frames
