# frozen_string_literal: true

module Cellhost
  # Frames on descriptor 3. There is no reader thread: one of the waiting threads reads for all of them.
  module Channel
    extend Builtins

    MAX_FRAME_BYTES = 64 << 20
    # Everything in a large frame stays alive, so collecting while it is parsed frees nothing.
    PAUSE_GC_BYTES = 1 << 16
    # How long to stay awake for the next frame of a burst.
    AWAKE_SECONDS = 0.001
    GENERATOR = JSON::State.new(max_nesting: 0)
    # Half of a surrogate pair is no character, and JSON refuses it. The first two choices are there to be skipped.
    SURROGATES = /\\\\|\\ud[89ab]\h\h\\ud[c-f]\h\h|\\ud[89a-f]\h\h/

    class << self
      def attach(io)
        @io = io.binmode
        @io.close_on_exec = true
        # Writing to an IO can discard what it has read ahead, so each direction has its own.
        @out = IO.for_fd(io.fileno, "wb", autoclose: false)
        @out.sync = true
        @reading = Mutex.new
        @writing = Mutex.new
        @jobs = Queue.new
        @waiting = {}
        @last_call = 0
      end

      def detach
        @io&.close
        @io = nil
      end

      def attached? = !@io.nil?

      def generate(data) = GENERATOR.generate(data)

      def post(frame)
        line = line_for(frame)
        Interrupts.shield { write(line) }
      end

      def line_for(frame)
        line = generate(frame) << "\n"
        return line if line.bytesize <= MAX_FRAME_BYTES

        raise ArgumentError, "This value takes #{line.bytesize >> 20} MiB as JSON, and the limit is 64 MiB. " \
                             "Send it in parts, or write it to a file and pass the path."
      end

      # For a caller that nothing can interrupt.
      def write(line)
        raise IOError, "A process that a cell forked cannot reach the host. Use a thread instead." unless @io

        @writing.synchronize { Builtins::WRITE.bind_call(@out, line) }
      end

      # The next frame that is not a reply.
      def next_job
        # An interrupt can fall just before a request's own clean-up.
        @waiting.delete(@main_call)
        @waiting[:job] = @jobs
        wait(@jobs) do
          stay_awake
          read_frame
        end
      ensure
        leave(:job)
      end

      # Sends a frame and waits for its reply, yielding each part that comes ahead of it.
      def request(type, fields)
        call = (@last_call += 1)
        @main_call = call if Thread.current.equal?(Thread.main)
        inbox = @waiting[call] = Queue.new
        post({ type:, call:, **fields })
        while (reply = wait(inbox) { (stay_awake || IO.select([@io])) && Interrupts.shield { read_frame } })["more"]
          yield reply
        end
        reply
      ensure
        Interrupts.shield { leave(call) }
      end

      private

      # A nil in an inbox invites its owner to take over the reading.
      def wait(inbox)
        frame = nil
        until frame
          yield while (@reading.owned? || @reading.try_lock) && inbox.empty?
          frame = inbox.pop
        end
        frame
      end

      def leave(key)
        @waiting.delete(key)
        @reading.unlock if @reading.owned?
        # Not each_value: while that iterates, no other thread may add a key.
        @waiting.values.first&.push(nil) unless @reading.locked?
      end

      # True if a frame came meanwhile.
      def stay_awake
        return false unless @burst

        @burst = false
        deadline = Builtins::CLOCK.call(Process::CLOCK_MONOTONIC) + AWAKE_SECONDS
        ready = IO.select([@io], nil, nil, 0) until ready || Builtins::CLOCK.call(Process::CLOCK_MONOTONIC) > deadline
        ready
      end

      def read_frame
        frame = parse(read_line || Shutdown.finish)
        @burst = frame["burst"]
        return @jobs.push(frame) unless frame["type"] == "reply"

        (frame["more"] ? @waiting[frame["call"]] : @waiting.delete(frame["call"]))&.push(frame)
      end

      def read_line
        Builtins::GETS.bind_call(@io, "\n")&.force_encoding(Encoding::UTF_8)
      rescue Errno::ECONNRESET
        nil
      end

      def parse(line)
        line = line.gsub(SURROGATES) { |escape| escape.size == 6 ? "\uFFFD" : escape } if line.include?("\\ud")
        paused = line.bytesize > PAUSE_GC_BYTES && !GC.disable
        JSON::Parser.new(line, max_nesting: false).parse
      ensure
        GC.enable if paused
      end
    end
  end
end
