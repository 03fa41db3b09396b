-- From a tree of types to the steps that walk a value of it. What is not wanted is skipped, and fixed
-- fields in a row become one skip.
local disjoint = require "lutra.formats.lttng.ctf.labels"
local types = require "lutra.formats.lttng.ctf.types"

---What is to be done with a value.
---@class lutra.CtfUse
---@field to? integer # a register
---@field column? string
---@field clock? boolean
---@field write? boolean # it is added to the text, as babeltrace prints it
---@field keep? string # a column that gets that text afterwards
---@field among? lutra.CtfChooser # of a structure or variant: what is to be done with each member
---@field steps? lutra.BitStep[] # of whole bytes: these walk it instead

---@alias lutra.CtfChooser fun(member: lutra.CtfMember): lutra.CtfUse?

---A value that has been passed, for references to it.
---@class lutra.CtfPassed
---@field type? lutra.CtfType
---@field register? integer
---@field members? table<string, lutra.CtfPassed>

---@class lutra.CtfWalk
---@field metadata lutra.CtfMetadata
---@field steps lutra.BitStep[]
---@field skipped integer # bits that no step passes yet
---@field aligned integer # the place is known to be a multiple of so many bits
---@field register integer # the highest in use
---@field around table<string, lutra.CtfPassed>[] # the members so far of each structure around, the innermost last
---@field scopes table<string, table<string, lutra.CtfPassed>> # and those of the roots
---@field budget { fields: integer } # how many more may be flattened
---@field has_bits? boolean # some field is not whole bytes
local Walk = {}
Walk.__index = Walk

local MOST_DEPTH, MOST_REGISTERS = 32, 255
local NO_USE, WRITTEN = {}, { write = true }

---@param step lutra.BitStep
function Walk:add(step)
  local steps = self:finish()
  steps[#steps + 1] = step
end

---@return lutra.BitStep[] # all so far
function Walk:finish()
  if self.skipped > 0 then
    table.insert(self.steps, { "skip", self.skipped })
    self.skipped = 0
  end
  return self.steps
end

---Keeps `aligned` true after a move.
---@param bits integer # the move is a multiple of this
function Walk:moved(bits)
  if bits % self.aligned ~= 0 then
    self.aligned = bits & -bits -- its lowest set bit
  end
end

---@return integer
function Walk:new_register()
  self.register = self.register + 1
  if self.register > MOST_REGISTERS then
    types.unsupported(("an event with more than %d lengths and tags"):format(MOST_REGISTERS))
  end
  return self.register
end

---A walk that goes on from here, into steps of its own.
---@return lutra.CtfWalk
function Walk:branch()
  local scopes = {}
  for name, members in pairs(self.scopes) do
    scopes[name] = members
  end
  return setmetatable({
    metadata = self.metadata,
    steps = {},
    skipped = 0,
    aligned = self.aligned,
    register = self.register,
    around = table.move(self.around, 1, #self.around, 1, {}),
    scopes = scopes,
    budget = self.budget,
  }, Walk)
end

---@param text string
function Walk:write(text)
  self:add { "write", text }
end

---@param members? table<string, lutra.CtfPassed>
---@param reference lutra.CtfReference
---@return lutra.CtfPassed?
local function look_up(members, reference)
  local passed = { members = members } ---@type lutra.CtfPassed
  for _, name in ipairs(reference) do
    passed = (passed.members or {})[name] or {} ---@type lutra.CtfPassed
  end
  if passed.register then
    return passed
  end
end

---@param reference? lutra.CtfReference
---@return { type: lutra.CtfType, register: integer }
function Walk:find(reference)
  reference = reference or types.damaged "has a variant with no tag"
  local found = look_up(self.scopes[reference.scope], reference)
  local path = reference
  if reference.scope then -- a path from a root may lead into a structure that is still open
    path = { reference[#reference] }
  end
  for depth = #self.around, 1, -1 do
    found = found or look_up(self.around[depth], path)
  end
  if not reference.scope then
    for _, scope in ipairs { "context", "common", "header" } do
      found = found or look_up(self.scopes[scope], reference)
    end
  end
  if not found then
    local name = table.concat(reference, ".")
    types.unsupported(
      ("a length or tag, '%s', that is no earlier integer of its event"):format(name)
    )
  end
  return found --[[@as { type: lutra.CtfType, register: integer }]]
end

---@param length integer|lutra.CtfReference
---@param step lutra.BitStep # whose amount is that of one element
---@return lutra.BitStep # for them all
function Walk:times(length, step)
  if type(length) == "table" then
    step.times = self:find(length).register
  else
    step[2] = step[2] * length
  end
  return step
end

---@type table<string, fun(walk: lutra.CtfWalk, type: lutra.CtfType, use: lutra.CtfUse): lutra.CtfPassed?>
local KINDS = {}

---@param type lutra.CtfType
---@param use lutra.CtfUse
---@return lutra.CtfPassed?
function Walk:value(type, use)
  self.budget.fields = self.budget.fields - 1
  if self.budget.fields < 0 then
    types.unsupported "more than a million fields"
  elseif type.align > self.aligned then
    self:add { "align", type.align }
    self.aligned = type.align
  end
  local passed
  if use.steps then
    for _, step in ipairs(use.steps) do
      self:add(step)
      self:moved(8)
    end
  else
    passed = KINDS[type.kind](self, type, use)
  end
  if use.keep then
    self:add { "keep", column = use.keep }
  end
  return passed
end

---@param ranges lutra.CtfRange[] # that hold one value
---@return string # their labels, as babeltrace prints them
local function printed_labels(ranges)
  local names, is_named = {}, {}
  for _, range in ipairs(ranges) do
    local name = '"' .. assert(range.label):gsub("[\\'\"?]", "\\%0") .. '"'
    if not is_named[name] then
      table.insert(names, name)
      is_named[name] = true
    end
  end
  if #names == 1 then
    return names[1]
  end
  table.sort(names)
  return "{ " .. table.concat(names, ", ") .. " }"
end

---@param walk lutra.CtfWalk
---@param type lutra.CtfType
---@param register integer
local function write_label(walk, type, register)
  local cases = {}
  for index, part in ipairs(disjoint(assert(type.labels), type.signed)) do
    cases[index] = { part.low, part.high, { { "write", printed_labels(part) } } }
    walk.budget.fields = walk.budget.fields - #part
  end
  walk:add {
    "choose",
    register,
    signed = type.signed,
    cases = cases,
    steps = { { "write", "<unknown>" } },
  }
end

---@param walk lutra.CtfWalk
---@param type lutra.CtfType
---@param register integer
local function write_integer(walk, type, register)
  if type.labels then
    walk:write "( "
    write_label(walk, type, register)
    walk:write " : container = "
  end
  walk:add { "number", register, bits = type.bits, signed = type.signed, base = type.base }
  if type.labels then
    walk:write " )"
  end
end

-- Holds a number between reading it and writing it.
local SCRATCH = 1

function KINDS.integer(walk, type, use)
  local bits = assert(type.bits)
  local register = use.to
  if use.write and not register then
    register = SCRATCH
  end
  walk.has_bits = walk.has_bits or bits % 8 ~= 0
  walk:moved(bits)
  if not (register or use.column or use.clock) then
    walk.skipped = walk.skipped + bits
    return nil
  end
  local step = { "integer", bits, signed = type.signed, big = types.is_big(type, walk.metadata) }
  step.to, step.column, step.clock = register, use.column, use.clock
  walk:add(step)
  if use.write then
    write_integer(walk, type, register --[[@as integer]])
  end
  if use.to then
    return { type = type, register = use.to }
  end
end

function KINDS.float(walk, type, use)
  walk:moved(assert(type.bits))
  if use.column or use.write then
    local big = types.is_big(type, walk.metadata)
    walk:add { "float", type.bits, big = big, column = use.column, write = use.write }
  else
    walk.skipped = walk.skipped + type.bits
  end
end

function KINDS.string(walk, _, use)
  walk:add { "string", column = use.column, write = use.write }
  walk:moved(8)
end

---@param walk lutra.CtfWalk
---@param length integer|lutra.CtfReference
---@param bits integer # of each
local function skip_all(walk, length, bits)
  if type(length) == "table" then
    walk:add(walk:times(length, { "skip", bits }))
    walk:moved(bits)
  else
    walk.skipped = walk.skipped + length * bits
    walk:finish()
    walk:moved(length * bits)
  end
end

function KINDS.text(walk, type, use)
  if not (use.column or use.write) then
    return skip_all(walk, type.length, 8)
  end
  walk:add(walk:times(type.length, { "text", 1, column = use.column, write = use.write }))
  walk:moved(8)
end

---Takes up what a branch has found out.
---@param walk lutra.CtfWalk
---@param branch lutra.CtfWalk
---@return lutra.BitStep[]
local function rejoin(walk, branch)
  walk.register, walk.has_bits = branch.register, walk.has_bits or branch.has_bits
  return branch:finish()
end

---@param walk lutra.CtfWalk
---@param members table<string, lutra.CtfPassed> # of what is being entered
local function enter(walk, members)
  table.insert(walk.around, members)
  if #walk.around > MOST_DEPTH then
    types.unsupported(("types that are nested more than %d deep"):format(MOST_DEPTH))
  end
end

function KINDS.array(walk, type, use)
  local element = assert(type.element)
  if not use.write and element.bits and element.bits % element.align == 0 then
    walk.has_bits = walk.has_bits or element.bits % 8 ~= 0
    return skip_all(walk, type.length, element.bits)
  end
  local round, element_use = nil, NO_USE -- `round` is the register that counts the elements
  if use.write then
    round, element_use = walk:new_register(), WRITTEN
  end
  local body = walk:branch()
  body.aligned = 1
  enter(body, {})
  if round then
    walk:write "["
    body:add {
      "choose",
      round,
      cases = { { 0, 0, { { "write", " [" } } } },
      steps = { { "write", ", [" } },
    }
    body:add { "number", round }
    body:write "] = "
  end
  body:value(element, element_use)
  walk:add(walk:times(type.length, { "repeat", 1, to = round, steps = rejoin(walk, body) }))
  walk.aligned = 1
  if round then
    walk:write " ]"
  end
end

---@param walk lutra.CtfWalk
---@param member lutra.CtfMember
---@param outer lutra.CtfUse # of what it lies in
---@return lutra.CtfUse
local function use_of(walk, member, outer)
  local use = NO_USE
  if outer.write then
    use = WRITTEN
  elseif outer.among then
    use = outer.among(member) or NO_USE
  end
  if use.to or member.type.kind ~= "integer" or not walk.metadata.referenced[member.name] then
    return use
  end
  return {
    to = walk:new_register(),
    column = use.column,
    clock = use.clock,
    write = use.write,
    keep = use.keep,
  }
end

function KINDS.struct(walk, type, use)
  local members = {}
  enter(walk, members)
  local before = "{ "
  for _, member in ipairs(type.members) do
    if use.write then
      walk:write(before .. member.name .. " = ")
      before = ", "
    end
    members[member.name] = walk:value(member.type, use_of(walk, member, use))
  end
  if use.write and #type.members == 0 then
    walk:write "{ }"
  elseif use.write then
    walk:write " }"
  end
  table.remove(walk.around)
  return { members = members }
end

---@param option lutra.CtfMember
---@param tag lutra.CtfType
---@return lutra.CtfRange[]
local function ranges_of(option, tag)
  if option.ranges then
    return option.ranges
  end
  local ranges = {}
  for _, range in ipairs(tag.labels or types.damaged "has a variant whose tag is no enumeration") do
    if
      range.label == option.written
      or range.label == option.name
      or range.label == "_" .. option.name
    then
      table.insert(ranges, range)
    end
  end
  return ranges
end

function KINDS.variant(walk, type, use)
  local tag, ranges, aligned = walk:find(type.tag), {}, nil
  for _, option in ipairs(type.members) do
    local body = walk:branch()
    enter(body, {})
    body:value(option.type, use_of(body, option, use))
    local steps = rejoin(walk, body)
    aligned = math.min(aligned or body.aligned, body.aligned)
    walk.budget.fields = walk.budget.fields - #(tag.type.labels or {})
    for _, range in ipairs(ranges_of(option, tag.type)) do
      table.insert(ranges, { low = range.low, high = range.high, steps = steps })
    end
  end
  local cases = {}
  for index, part in ipairs(disjoint(ranges, tag.type.signed)) do
    cases[index] = { part.low, part.high, part[1].steps } -- of overlapping options, the first counts
  end
  if use.write then
    walk:write "{ "
  end
  walk:add { "choose", tag.register, signed = tag.type.signed, cases = cases }
  if use.write then
    walk:write " }"
  end
  walk.aligned = aligned or 1
end

function KINDS.unsupported(_, type)
  return types.unsupported(assert(type.what))
end

---Walks one of a packet's or an event's roots, if it has that.
---@param name string # as in a reference
---@param root? lutra.CtfType
---@param use? lutra.CtfUse
function Walk:scope(name, root, use)
  self.scopes[name] = nil
  if root then
    self.scopes[name] = assert(self:value(root, use or NO_USE)).members
  end
end

local MOST_FIELDS = 1000000

---@param metadata lutra.CtfMetadata
---@param reserved integer # the registers from 2 up to this one are the caller's
---@return lutra.CtfWalk # from the start of a byte
return function(metadata, reserved)
  local walk = { metadata = metadata, steps = {}, skipped = 0, aligned = 8, register = reserved }
  walk.around, walk.scopes, walk.budget = {}, {}, { fields = MOST_FIELDS }
  return setmetatable(walk, Walk)
end
