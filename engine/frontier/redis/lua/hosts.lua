-- Hosts and addresses: their pace, and who holds their slots. Records are read once and saved when the exchange ends.

local STRICT = 5e6 -- how long one worker's pace prevails over another's faster one
local WANT = 1e6 -- how long a permit that is not asked for again goes before the queue

local hosts, addresses = {}, {}
local changed = {} -- the hosts whose place in READY may be out of date

local function add(counts, key, n)
  n = (counts[key] or 0) + n
  counts[key] = n > 0 and n or nil
end

local function getHost(name)
  local h = hosts[name]
  if not h then
    h = {
      name = name,
      epoch = 0, slots = 1, gap = 0, address = '', -- the pace, which is unknown unless the epoch is the job's
      setter = '', setAt = 0, -- who set it, and when
      rest = 0, started = 0, -- the end of its rest, and the start of its last download
      lastMark = '', startedBefore = 0, -- to undo that start
      active = 0, held = {}, -- slots in use: in all, and by worker
      wanted = {}, -- worker -> until when it waits for a permit
      queued = 0, out = {}, -- entries in QUEUE; by depth, those that hold deeper ones back
      turn = 0, parked = false, -- its score in READY or 0, and whether it is in PARKED
      blocked = false, hadTurn = false, -- for this exchange only
    }
    local record = call('HGET', HOSTS, name)
    if record then
      h.epoch, h.slots, h.gap, h.address, h.setter, h.setAt, h.rest, h.started, h.lastMark, h.startedBefore,
      h.active, h.held, h.wanted, h.queued, h.out, h.turn, h.parked = cmsgpack.unpack(record)
    end
    hosts[name] = h
  end
  h.blocked, changed[name] = false, h
  return h
end

local function getAddress(name)
  local a = addresses[name]
  if not a then
    a = {active = 0, wanted = 0, record = call('HGET', ADDRESSES, name)}
    if a.record then
      a.active, a.wanted = cmsgpack.unpack(a.record)
    end
    addresses[name] = a
  end
  return a
end

local function saveHosts()
  for name, h in pairs(hosts) do
    call('HSET', HOSTS, name, cmsgpack.pack(
      h.epoch, h.slots, h.gap, h.address, h.setter, h.setAt, h.rest, h.started, h.lastMark, h.startedBefore,
      h.active, h.held, h.wanted, h.queued, h.out, h.turn, h.parked))
  end
  for name, a in pairs(addresses) do
    local record = cmsgpack.pack(a.active, a.wanted)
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
      call('ZADD', READY, turn, name)
    elseif turn ~= h.turn then
      call('ZREM', READY, name)
    end
    h.turn, changed[name] = turn, nil
  end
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
    call('ZADD', PARKED, 0, struct.pack('>sI8', h.address, h.turn) .. h.name)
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
  if n < 0 then
    local count = a.active > 0 and -n or -1
    for _, member in ipairs(call('ZRANGEBYLEX', PARKED, '[' .. name .. '\0', '(' .. name .. '\1', 'LIMIT', 0, count)) do
      call('ZREM', PARKED, member)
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

local function takeSlot(h, mark)
  h.active, h.lastMark, h.startedBefore, h.started = h.active + 1, mark, h.started, now
  add(h.held, worker, 1)
  countAddress(h.address, 1)
  call('HSET', SLOTS, mark, h.name)
end

local function freeSlot(h, holder, mark, used)
  h.active = h.active - 1
  add(h.held, holder, -1)
  countAddress(h.address, -1)
  if not used and mark == h.lastMark then
    h.started = h.startedBefore
  end
  for waiter in pairs(h.wanted) do
    waking[waiter] = true
  end
end

local function readPace()
  return {slots = number(), gap = number(), rest = number(), address = text()}
end

-- setPace follows the most careful worker: each sees only its own share of a host's trouble.
local function setPace(h, pace)
  if h.epoch ~= job.epoch or h.setter == worker or now - h.setAt > STRICT + h.gap then
    h.epoch, h.slots, h.gap, h.setter, h.setAt = job.epoch, pace.slots, pace.gap, worker, now
  elseif pace.slots < h.slots or pace.gap > h.gap then
    h.slots, h.gap, h.setter, h.setAt = min(h.slots, pace.slots), max(h.gap, pace.gap), worker, now
  end
  if pace.rest > 0 then
    h.rest = max(h.rest, now + pace.rest)
  end
  if pace.address ~= '' and pace.address ~= h.address then
    local old = h.address
    h.address, h.parked = pace.address, false
    countAddress(old, -h.active)
    countAddress(h.address, h.active)
  end
end

local function readHostWithPace()
  local h, pace = getHost(text()), readPace()
  if h.epoch ~= job.epoch then
    setPace(h, pace)
  end
  return h
end

-- pace tells the pace of a host for which none is known.
function ops.pace()
  readHostWithPace()
end

-- finish gives a slot back. What the worker has learnt of the host counts even if the slot was taken from it.
function ops.finish()
  local h, mark, used = getHost(text()), text(), number() == 1
  if call('HDEL', SLOTS, mark) == 1 then
    freeSlot(h, worker, mark, used)
  end
  setPace(h, readPace())
end

-- permit takes a slot ahead of the queue and returns 0, or else how soon to ask again.
function ops.permit()
  local h, mark, limit = readHostWithPace(), text(), number()
  h.wanted[worker] = now + WANT
  if opensAt(h) > now then
    return min(opensAt(h) - now, WANT / 4)
  elseif h.active >= h.slots then
    return WANT / 4
  elseif addressRoom(h, limit) <= 0 then
    getAddress(h.address).wanted = now + WANT / 4
    return WANT / 20
  end
  takeSlot(h, mark)
  return 0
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
