# `make` builds the libraries and two builds of the game. With LIBRARIES set it takes the libraries from that folder.
CFLAGS ?= -O2 -g -Wall -Wextra
NEEDED = -std=c11 -I../../include
FOLDER = $(abspath $(or $(LIBRARIES),$(or $(CARGO_TARGET_DIR),../../target)/release))

all: game game_slow

# One links statically and the other dynamically, to show both.
game: main.c libraries
	$(CC) $(CFLAGS) $(NEEDED) $< $(FOLDER)/libstepgauge.a -lpthread -ldl -lm -o $@

game_slow: main.c libraries
	$(CC) $(CFLAGS) $(NEEDED) -DSLOW_BUILD $< -L$(FOLDER) -Wl,-rpath,$(FOLDER) -lstepgauge -o $@

libraries:
ifndef LIBRARIES
	cargo rustc --release --lib --no-default-features --features ffi --crate-type staticlib,cdylib
endif

clean:
	rm -f game game_slow

.PHONY: all libraries clean
