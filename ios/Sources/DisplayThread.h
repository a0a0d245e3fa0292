#import <Foundation/Foundation.h>

// Runs a CADisplayLink away from the main thread, where drawing would delay it.
@interface DisplayThread : NSThread
@end
