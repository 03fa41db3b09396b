-- The function and the module of each address.
local embedded_of = require "lutra.formats.perf.embedded"
local mappings = require "lutra.formats.perf.mappings"
local symbols = require "lutra.formats.common.symbols"

-- Addresses come from the file. With only their low bits, sums of them cannot overflow.
local LOW_BITS = (1 << 61) - 1

---@param column string # of unsigned integers
---@return string # an expression for its low bits, as a signed integer
local function low(column)
  return ("min(%s & %d, %d)"):format(column, LOW_BITS, LOW_BITS)
end

-- A place's `offset` in its file, and its address as an embedded table has it. If the offset of the text is absent or
-- -1, the mapping starts there.
local OFFSETS = {
  ("distance = %s - %s"):format(low "address", low "start"),
  "offset = distance + " .. low "file_offset",
  "has_text_offset = text_offset < 0xffffffffffffffff",
  ("in_text = if has_text_offset then offset - %s else distance end"):format(low "text_offset"),
  ("listed = if base == 'absolute' then %s elseif base == 'file' then offset else in_text + %s end"):format(
    low "address",
    low "text_address"
  ),
}

---@param places lutra.Table # with `source`
---@param source string
---@param columns string[]
---@param name_all fun(distinct: lutra.Table): lutra.Table
---@return lutra.Table # with the `name` of those that have this source
local function with_names(places, source, columns, name_all)
  local is_wanted = ("source == '%s'"):format(source)
  local wanted, keys = places:where(is_wanted):select(columns), {}
  if #wanted == 0 then
    return places
  end
  for index, column in ipairs(wanted:columns()) do
    keys[index] = column.name
  end
  local found = wanted:per(keys, name_all):select "found = name"
  return places:beside(found, is_wanted):with("name = name or found"):drop "found"
end

---@param trace lutra.Trace
---@param addresses lutra.Table # version, mode, address
---@return lutra.Table # for each: its mode, name, module and kind
return function(trace, addresses)
  local embedded = embedded_of(trace)
  local params = {
    kernel = mappings.MODES.kernel,
    user = mappings.MODES.user,
    kernel_module = mappings.KERNEL,
    lists_kernel = embedded.files:value("count(module == $path)", { path = mappings.KERNEL }) > 0,
  }
  local places = mappings
    .with_modules(trace, addresses)
    :with("module = if mode == $kernel then module or $kernel_module else module end", params)
    :join(embedded.files, "module")
    :with({
      -- The kernel's own list may also have the symbols of its modules.
      "key = if base then module elseif mode == $kernel and $lists_kernel then $kernel_module end",
      "base = base or (if key then 'absolute' end)",
      "is_jit = is_jit and mode == $user",
      "source = if symbol then nil elseif key then 'list' elseif mode == $kernel then 'kernel' "
        .. "elseif is_jit then 'jit' elseif module then 'file' end",
    }, params)
    :with(OFFSETS)
    :with "name = symbol"
  places = with_names(
    places,
    "list",
    { "key", "address = if listed >= 0 then listed end" },
    function(distinct)
      return symbols.in_list(distinct, embedded.symbols:with("address = " .. low "address"))
    end
  )
  places = with_names(places, "kernel", { "address" }, function(distinct)
    return symbols.in_kernel(trace, distinct, mappings.kernel(trace))
  end)
  places = with_names(places, "jit", { "pid", "address" }, function(distinct)
    return symbols.in_jit_maps(trace, distinct)
  end)
  places = with_names(places, "file", { "module", "build_id", "offset" }, function(distinct)
    return symbols.in_files(trace, distinct)
  end)
  return places:select({
    "mode",
    "name",
    "module = if source == 'jit' then '/tmp/perf-' .. pid .. '.map' else module end",
    "kind = if mode == $kernel then 'kernel' elseif is_jit then 'jit' elseif mode == $user then 'user' end",
  }, params)
end
