-- The viewer's address here is only ever compared as text: no spec starts a real browser, or connects to it.
local host = require "spec.support.host"
local lutra = require "lutra"

local TRACE = host.sample "slow_frame.ftrace"
local ORIGIN = "http://127.0.0.1:10000"
local VIEW = ("lutra view %s --port 0 --viewer %s/ui/ "):format(host.quote(TRACE), ORIGIN)

-- `ask METHOD PATH [ORIGIN]` prints the answer of the server that `serving` has started.
local CLIENT = [[
address=$(grep -o 'url=[^&]*' printed | cut -c 12-)
port=${address%%/*} path=/${address#*/}
port=${port#*:}
ask() {
  exec 3<>"/dev/tcp/127.0.0.1/$port"
  printf '%s %s HTTP/1.1\r\nHost: 127.0.0.1\r\n%b\r\n' "$1" "$2" "${3:+Origin: $3\\r\\n}" >&3
  cat <&3
}
]]

-- Runs the client's bash beside a command that serves. The status is that command's.
local function serving(command, client)
  local script = ("%s >printed &\nuntil grep -qs url= printed || ! kill -0 $!; do sleep 0.02; done\n%s%s\nwait $!"):format(
    command,
    CLIENT,
    client
  )
  return host.with_files({ script = script }, "bash script")
end

local FETCH = ('ask GET "$path" %s'):format(ORIGIN)

local function fetched(result)
  assert.equal(0, result.status, result.err)
  return lutra.open(host.file(result.out:match "HTTP/1.1 200 .-\r\n\r\n(.*)"))
end

local function link_for(options)
  return serving(VIEW .. options, FETCH .. " >/dev/null; cat printed").out:match "http://%S+"
end

describe("view", function()
  it("hands the export to the viewer's origin, and ends", function()
    local window = "--from +1ms --for 2ms"
    local result = serving(VIEW .. window, FETCH)
    local head, content = result.out:match "^(.-\r\n)\r\n(.*)"
    assert.equal(0, result.status)
    assert.matches("\r\nAccess-Control-Allow-Origin: " .. ORIGIN .. "\r\n", head, 1, true)
    assert.equal(
      host.shell(("lutra export %s --as perfetto -o - %s"):format(host.quote(TRACE), window)).out,
      content
    )
  end)

  for title, case in pairs {
    ["the root"] = { "GET / " .. ORIGIN, "404" },
    ["the name without its secret"] = { "GET /slow_frame.ftrace.pftrace " .. ORIGIN, "404" },
    ["another name beside it"] = { 'GET "${path%/*}/printed" ' .. ORIGIN, "404" },
    ["another origin"] = { 'GET "$path" http://127.0.0.1:10001', "403" },
    ["an origin that starts alike"] = { 'GET "$path" ' .. ORIGIN .. "1", "403" },
    ["no origin"] = { 'GET "$path"', "403" },
    ["another method"] = { 'POST "$path" ' .. ORIGIN, "405" },
  } do
    it("gives nothing for " .. title .. ", and goes on waiting", function()
      local result = serving(VIEW, ("ask %s; %s >/dev/null"):format(case[1], FETCH))
      assert.equal(0, result.status)
      assert.matches("^HTTP/1.1 " .. case[2] .. " .*\r\n\r\n$", result.out)
      assert.not_matches("Access%-Control", result.out)
    end)
  end

  it("is not held up by a connection that sends nothing #warns", function()
    assert.equal(
      13,
      #fetched(serving(VIEW, 'exec 4<>"/dev/tcp/127.0.0.1/$port"; ' .. FETCH)).slices:where "not category"
    )
  end)

  it("listens on 127.0.0.1 only", function()
    local list =
      [[awk -v port="$(printf ':%04X$' "$port")" '$2 ~ port && $4 == "0A" { print $2 }' /proc/net/tcp; ]]
    assert.matches("^0100007F:%x+\n$", serving(VIEW, list .. FETCH .. " >/dev/null").out)
  end)

  it("has a new secret each time", function()
    local first, second = link_for(""):match "/(%x+)/slow", link_for(""):match "/(%x+)/slow"
    assert.equal(32, #first)
    assert.not_equal(first, second)
  end)

  it("opens at an instant, or at a slice", function()
    assert.matches(
      "^" .. ORIGIN .. "/ui/#!/%?url=.*&visStart=500059999999&visEnd=500062000001$",
      link_for "--at 500.061 --around 10ms"
    )
    assert.matches("&ts=500050100000&dur=26000000$", link_for "--slice doFrame")
    assert.matches("&dur=4000000$", link_for "--slice doFrame --at +1.5ms")
  end)

  it("prints the line for ssh without a browser, and stops at its time limit", function()
    local result = host.shell(VIEW .. "--timeout 1ms")
    local port = result.out:match "url=http://127.0.0.1:(%d+)"
    assert.matches(("ssh -N -L %s:127.0.0.1:%s HOST"):format(port, port), result.out, 1, true)
    assert.same({ 1, true }, { result.status, result.err:find "did not fetch the trace" ~= nil })
  end)

  it("gives the address to the browser", function()
    local browser =
      [[printf '#!/bin/sh\necho "$1" >given.part; mv given.part given\n' >browser; chmod +x browser; BROWSER=./browser ]]
    local result = serving(
      browser .. VIEW,
      "until [ -e given ]; do sleep 0.02; done; cat given printed; " .. FETCH .. " >/dev/null"
    )
    assert.matches("^(http%S+)\nOpening this address in a browser:\n  %1\n", result.out)
  end)

  it("works at the prompt #warns", function()
    local code = ("view { at = '+2ms', around = '1ms', port = 0, viewer = '%s' }"):format(ORIGIN)
    local copy =
      fetched(serving(("lutra -e %s %s"):format(host.quote(code), host.quote(TRACE)), FETCH))
    assert.same({ first = 500001000000, last = 500003000000 }, copy:span():record())
  end)

  it("says when its port is taken", function()
    local second = VIEW:gsub("%-%-port 0", "--port $port")
    assert.matches(
      "cannot listen on port %d+: Address already in use",
      serving(VIEW, second .. "; " .. FETCH).err
    )
  end)

  for options, message in pairs {
    ["--limit 1K"] = "too large for a browser.*Choose a window",
    ["--slice nothing"] = "has no such slice",
    ["--at 3s"] = "outside the trace",
    ["--from 3s --to 4s"] = "nothing to view outside the trace",
    ["--at +9ms --from +1ms --for 2ms"] = "outside the window",
    ["--viewer ui.example"] = "%-%-viewer must be an address",
  } do
    it("refuses " .. options, function()
      local result = host.shell(VIEW .. "--timeout 1ms " .. options)
      assert.same({ "", true }, { result.out, result.status ~= 0 })
      assert.matches(message, result.err)
    end)
  end
end)
