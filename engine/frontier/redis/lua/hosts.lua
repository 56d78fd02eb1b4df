-- Hosts and addresses: their pace, and who holds their slots. Records are read once and saved when the exchange ends.

local STRICT = 5e6 -- how long one worker's pace prevails over another's faster one
local WANT = 1e6 -- how long a permit that is not asked for again goes before the queue

local hosts, addresses = {}, {}
local changed = {} -- the hosts whose place in READY may be out of date

-- A host's record is packed by hand, since that is done twice for each request and cmsgpack is slow.
local RECORD = '<dddddddddBsssBc0I4c0'
local NEW_HOST = struct.pack(RECORD, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, '', '', '', 0, '', 0, '')

-- NONE stands for the maps that most hosts have nothing in. Only put may add to those.
local NONE = {}

local function put(map, key, value)
  map = map == NONE and {} or map
  map[key] = value
  return map
end

local function decodeHost(name, record)
  local epoch, slots, gap, setAt, rest, started, startedBefore, queued, turn, parked, address, setter, held, lastMark,
    rare = struct.unpack(RECORD, record or NEW_HOST)
  rare = rare ~= '' and cmsgpack.unpack(rare)
  return {
    name = name,
    epoch = epoch, -- the pace is known if this is the job's
    slots = slots, gap = gap, address = address,
    setter = setter, setAt = setAt, -- who set the pace, and when
    rest = rest, started = started, -- the end of its rest, and the start of its last download
    startedBefore = startedBefore, lastMark = lastMark, -- to undo that start
    held = held, active = #held / #worker, -- the holder's name for each slot in use, and their number
    queued = queued, -- its entries in QUEUE
    turn = turn, parked = parked == 1, -- its score in READY or 0, and whether it is in PARKED
    wanted = rare and rare[1] or NONE, -- worker -> until when it waits for a permit
    out = rare and rare[2] or NONE, -- depth -> how many entries hold deeper ones back
    blocked = false, hadTurn = false, offered = 0, dealt = 0, given = 0, -- for this exchange only
  }
end

local function encodeHost(h)
  local rare = (next(h.wanted) or next(h.out)) and cmsgpack.pack({h.wanted, h.out}) or ''
  return struct.pack(RECORD, h.epoch, h.slots, h.gap, h.setAt, h.rest, h.started, h.startedBefore, h.queued, h.turn,
    h.parked and 1 or 0, h.address, h.setter, h.held, #h.lastMark, h.lastMark, #rare, rare)
end

-- getHost returns a host to change.
local function getHost(name)
  local h = hosts[name] or decodeHost(name, call('HGET', HOSTS, name))
  h.blocked, hosts[name], changed[name] = false, h, h
  return h
end

-- loadHosts spares getHost its calls.
local function loadHosts(names)
  local missing = {}
  for _, name in ipairs(names) do
    if hosts[name] == nil then
      hosts[name], missing[#missing + 1] = false, name
    end
  end
  for i, record in ipairs(callAll('HMGET', HOSTS, missing)) do
    hosts[missing[i]] = decodeHost(missing[i], record)
  end
end

local function getAddress(name)
  local a = addresses[name]
  if not a then
    a = {active = 0, wanted = 0, parked = 0, record = call('HGET', ADDRESSES, name)}
    if a.record then
      a.active, a.wanted, a.parked = cmsgpack.unpack(a.record)
    end
    addresses[name] = a
  end
  return a
end

local function saveHosts()
  local records = {}
  for name, h in pairs(hosts) do
    append(records, name, encodeHost(h))
  end
  callAll('HSET', HOSTS, records)
  for name, a in pairs(addresses) do
    local record = cmsgpack.pack(a.active, a.wanted, a.parked)
    if record ~= a.record then
      call('HSET', ADDRESSES, name, record)
    end
  end
end

-- opensAt is when the pace of a host allows its next download.
local function opensAt(h)
  return max(h.rest, h.started + h.gap)
end

-- schedule brings READY up to date. A host that may be asked keeps its place until it has had its turn.
local function schedule()
  local turns, gone = {}, {}
  for name, h in pairs(changed) do
    local turn = 0
    if h.queued > 0 and not h.blocked and (h.active < h.slots or h.epoch ~= job.epoch) then
      turn = max(opensAt(h), now)
      for waiter, till in pairs(h.wanted) do
        turn, h.wanted[waiter] = max(turn, till), till > now and till or nil
      end
      if turn == now and h.turn > 0 and not h.hadTurn then
        turn = min(h.turn, now)
      end
    end
    if turn ~= h.turn and turn > 0 then
      append(turns, turn == now and nowText or integer(turn), name)
    elseif turn ~= h.turn then
      append(gone, name)
    end
    h.turn, changed[name] = turn, nil
  end
  callAll('ZADD', READY, turns)
  callAll('ZREM', READY, gone)
end

-- addressRoom is how many more downloads the address of a host allows.
local function addressRoom(h, limit)
  if h.address == '' or limit == 0 then
    return NEVER
  end
  return max(limit, h.slots) - getAddress(h.address).active
end

local function park(h)
  if not h.parked then
    local a = getAddress(h.address)
    a.parked = a.parked + call('ZADD', PARKED, '0', struct.pack('>sI8', h.address, h.turn) .. h.name)
  end
  h.parked, h.blocked = true, true
end

-- countAddress counts slots of an address. For each that comes back a parked host gets its old turn again; with the
-- last they all do, since nothing else would call them.
local function countAddress(name, n)
  if name == '' or n == 0 then
    return
  end
  local a = getAddress(name)
  a.active = a.active + n
  if n < 0 and a.parked > 0 then
    local count = a.active > 0 and -n or -1
    for _, member in ipairs(call('ZRANGEBYLEX', PARKED, '[' .. name .. '\0', '(' .. name .. '\1', 'LIMIT', 0, count)) do
      a.parked = a.parked - call('ZREM', PARKED, member)
      local _, turn, rest = struct.unpack('>sI8', member)
      local h = getHost(member:sub(rest))
      h.parked = false
      if h.turn == 0 then
        h.turn = turn
        call('ZADD', READY, turn, h.name)
      end
    end
  end
end

local function markOf(number)
  return worker .. struct.pack('>I7', number)
end

local function takeSlot(h, mark)
  h.active, h.lastMark, h.startedBefore, h.started = h.active + 1, mark, h.started, now
  h.held = h.held .. worker
  countAddress(h.address, 1)
end

local function freeSlot(h, holder, mark, used)
  local from, to = h.held:find(holder, 1, true)
  h.active, h.held = h.active - 1, h.held:sub(1, from - 1) .. h.held:sub(to + 1)
  countAddress(h.address, -1)
  if not used and mark == h.lastMark then
    h.started = h.startedBefore
  end
  for waiter in pairs(h.wanted) do
    waking[waiter] = true
  end
end

-- setPace follows the most careful worker: each sees only its own share of a host's trouble.
local function setPace(h, pace)
  local slots, gap, rest, address = struct.unpack('>I4I8I8s', pace)
  if h.epoch ~= job.epoch or h.setter == worker or now - h.setAt > STRICT + h.gap then
    h.epoch, h.slots, h.gap, h.setter, h.setAt = job.epoch, slots, gap, worker, now
  elseif slots < h.slots or gap > h.gap then
    h.slots, h.gap, h.setter, h.setAt = min(h.slots, slots), max(h.gap, gap), worker, now
  end
  if rest > 0 then
    h.rest = max(h.rest, now + rest)
  end
  if address ~= '' and address ~= h.address then
    local old = h.address
    h.address, h.parked = address, false
    countAddress(old, -h.active)
    countAddress(address, h.active)
  end
end

local function readHostWithPace()
  local h, pace = getHost(text()), text()
  if h.epoch ~= job.epoch then
    setPace(h, pace)
  end
  return h
end

-- pace tells the pace of a host for which none is known.
function ops.pace()
  readHostWithPace()
end

-- finish gives slots back. What the worker has learnt of a host counts even if the slot was taken from it.
function ops.finish()
  local n = number()
  local marks = column(n, 4, 2)
  local held = callAll('HMGET', SLOTS, marks)
  callAll('HDEL', SLOTS, marks)
  loadHosts(column(n, 4, 1))
  for i = 1, n do
    local h, mark, used, pace = getHost(text()), text(), text() == '1', text()
    if held[i] then
      freeSlot(h, worker, mark, used)
    end
    setPace(h, pace)
  end
end

-- takeAhead takes a slot ahead of the queue, if there is one.
local function takeAhead(h, mark, addressLimit)
  if opensAt(h) > now or h.active >= h.slots then
    return false
  elseif addressRoom(h, addressLimit) <= 0 then
    getAddress(h.address).wanted = now + WANT / 4
    return false
  end
  takeSlot(h, mark)
  call('HSET', SLOTS, mark, h.name)
  return true
end

-- permit takes a slot and returns 0, or else how soon to ask again. A slot of the host that comes back calls sooner.
function ops.permit()
  local h, mark, addressLimit = readHostWithPace(), text(), number()
  h.wanted = put(h.wanted, worker, now + WANT)
  if takeAhead(h, mark, addressLimit) then
    return 0
  elseif opensAt(h) > now then
    return min(opensAt(h) - now, WANT / 4)
  end
  return h.active >= h.slots and WANT / 4 or WANT / 20
end

-- unwant says that the worker waits for no more permits of a host.
function ops.unwant()
  getHost(text()).wanted[worker] = nil
end

-- unused gives back a slot that the worker may have been granted and has no use for.
function ops.unused()
  local h, mark = getHost(text()), text()
  if call('HDEL', SLOTS, mark) == 1 then
    freeSlot(h, worker, mark, false)
  end
end
