# libgame.so and libgame_fma.so differ only in whether a * b + c is rounded once or twice.
CXXFLAGS ?= -O2 -g -Wall -Wextra
NEEDED = -std=c++17 -fPIC -fvisibility=hidden -fno-exceptions -I../../include
# Every arm64 processor has the instruction.
FMA = $(if $(filter x86_64,$(shell uname -m)),-mfma) -ffp-contract=fast
SOURCES = game.cpp ../../include/stepgauge.h

all: libgame.so libgame_fma.so

libgame.so: $(SOURCES)
	$(CXX) $(CXXFLAGS) $(NEEDED) -ffp-contract=off -shared $< -o $@

libgame_fma.so: $(SOURCES)
	$(CXX) $(CXXFLAGS) -O2 $(NEEDED) $(FMA) -shared $< -o $@

# For STEPGAUGE_GAME. For a phone, set CXX and AR to its tools.
libgame.a: $(SOURCES)
	$(CXX) $(CXXFLAGS) $(NEEDED) -ffp-contract=off -c $< -o game.o
	$(AR) rcs $@ game.o

clean:
	rm -f libgame.so libgame_fma.so libgame.a game.o

.PHONY: all clean
