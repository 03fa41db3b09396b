-- Hands one file to one web page, over HTTP on 127.0.0.1.
local core = require "lutra.core"
local errors = require "lutra.base.errors"
local lists = require "lutra.base.lists"

---@class lutra.Offer
---@field content string
---@field origin string # of the only page that may fetch it, such as "https://example.org"
---@field ready fun(address: string, port: integer) # called once the file can be fetched
---@field name? string # the last part of its address
---@field port? integer # any free one, unless given
---@field timeout? integer # in nanoseconds

local MINUTE = 60 * 1000000000
local SECRET_BYTES, LONGEST_REQUEST, MOST_CLIENTS = 16, 16384, 32
local SEND_PATIENCE, LONGEST_WAIT = 10000, 60000 -- milliseconds

---@return string # that nobody can guess
local function secret()
  local random <close>, cause = io.open("/dev/urandom", "rb")
  if not random then
    return errors.fail(tostring(cause))
  end
  local bytes = random:read(SECRET_BYTES)
  return ("%02x"):rep(SECRET_BYTES):format(bytes:byte(1, -1))
end

---@param client lutra.Socket
---@param status string
---@param headers string[]
---@param content string
---@return boolean # whether all was sent
local function respond(client, status, headers, content)
  local lines = lists.extend({
    "HTTP/1.1 " .. status,
    "Content-Length: " .. #content,
    "Cache-Control: no-store",
    "Connection: close",
  }, headers)
  return client:send(table.concat(lines, "\r\n") .. "\r\n\r\n", SEND_PATIENCE)
    and client:send(content, SEND_PATIENCE)
end

---@param client lutra.Socket
---@param request string # up to the end of its headers
---@param path string
---@param offer lutra.Offer
---@return boolean # whether the client has got the file
local function answer(client, request, path, offer)
  local method, asked = request:match "^(%u+) (%S+) HTTP/"
  local allowed = "Access-Control-Allow-Origin: " .. offer.origin
  if asked ~= path then
    respond(client, "404 Not Found", {}, "")
  elseif request:lower():match "\norigin:[ \t]*(%S*)" ~= offer.origin:lower() then
    respond(client, "403 Forbidden", {}, "")
  elseif method == "OPTIONS" then -- a browser asks before a public page may reach this machine
    respond(client, "200 OK", { allowed, "Access-Control-Allow-Private-Network: true" }, "")
  elseif method == "GET" then
    local headers = { allowed, "Content-Type: application/octet-stream" }
    return respond(client, "200 OK", headers, offer.content)
  else
    respond(client, "405 Method Not Allowed", { "Allow: GET, OPTIONS" }, "")
  end
  return false
end

---The open connections, oldest first. A browser opens some that it never uses, so none is waited for.
---@class lutra.Clients: { [integer]: lutra.Socket }
---@field requests table<lutra.Socket, string> # what each has sent so far
local Clients = {}
Clients.__index = Clients

---@param client lutra.Socket
function Clients:drop(client)
  for index, other in ipairs(self) do
    if other == client then
      table.remove(self, index)
    end
  end
  self.requests[client] = nil
  client:close()
end

---@param client? lutra.Socket
function Clients:add(client)
  if client then
    table.insert(self, client)
    self.requests[client] = ""
  end
  if #self > MOST_CLIENTS then
    self:drop(self[1])
  end
end

---@param client lutra.Socket
---@return string? # its request, once the headers are whole
function Clients:receive(client)
  local more = client:receive()
  local request = self.requests[client] .. (more or "")
  self.requests[client] = request
  if not more or #request > LONGEST_REQUEST then
    self:drop(client)
    return nil
  end
  return request:match "^(.-\n)\r?\n"
end

function Clients:__close()
  while self[1] do
    self:drop(self[1])
  end
end

---@param client lutra.Socket # that has sent something
---@param path string
---@param offer lutra.Offer
---@return boolean # whether it has got the file
function Clients:serve(client, path, offer)
  local request = self:receive(client)
  if not request then
    return false
  end
  local has_file = answer(client, request, path, offer)
  self:drop(client)
  return has_file
end

---@param offer lutra.Offer
local function check(offer)
  errors.expect_keys(offer, { "content", "origin", "ready", "name", "port", "timeout" }, "serve")
  errors.expect(offer.content, "string", "`content`")
  errors.expect(offer.origin, "string", "`origin`")
  errors.expect(offer.ready, "function", "`ready`")
  errors.expect(offer.name, "string|nil", "`name`")
  local port, timeout = offer.port or 0, offer.timeout or 0
  if not offer.origin:find "^https?://[%w.:_%[%]-]+$" then
    errors.misuse("`origin` must be like https://example.org, not '%s'", offer.origin)
  elseif math.type(port) ~= "integer" or port < 0 or port > 65535 then
    errors.misuse "`port` must be from 0 to 65535"
  elseif math.type(timeout) ~= "integer" then
    errors.misuse "`timeout` must be whole nanoseconds"
  end
end

---@param offer lutra.Offer
---@return boolean? # whether the file was fetched in time; nil if the port cannot be had
---@return string? # why it cannot
return function(offer)
  check(offer)
  local listener <close>, port = core.listen(offer.port or 0)
  if not listener then
    return nil, port --[[@as string]]
  end
  local path = ("/%s/%s"):format(secret(), ((offer.name or "file"):gsub("[^%w._-]", "_")))
  offer.ready(("http://127.0.0.1:%d%s"):format(port, path), port --[[@as integer]])
  local clients <close> = setmetatable({ requests = {} }, Clients)
  local left = (offer.timeout or MINUTE) // 1000000
  while left > 0 do
    -- The listener is last, since a new client may displace an old one.
    local watched = lists.extend(lists.extend({}, clients), { listener })
    local ready, waited = core.readable(watched, math.min(left, LONGEST_WAIT))
    left = left - math.max(waited, 1)
    for _, socket in ipairs(ready) do
      if socket == listener then
        clients:add(listener:accept())
      elseif clients:serve(socket, path, offer) then
        return true
      end
    end
  end
  return false
end
