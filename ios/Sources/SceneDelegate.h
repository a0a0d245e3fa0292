#import <UIKit/UIKit.h>

// Passes on links and the app's life. winit makes its window without a scene, so this also joins the two.
@interface SceneDelegate : UIResponder <UIWindowSceneDelegate>
+ (void)adoptView:(UIView *)view;
@end
