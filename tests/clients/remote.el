;;; remote.el --- Evaluate each line of stdin and answer in JSON  -*- lexical-binding: t -*-

(require 'json)

(defun view (name)
  "Return the lines, matches, header and current line of the buffer NAME."
  (with-current-buffer name
    (list :lines (vconcat (split-string (buffer-substring-no-properties 1 (point-max)) "\n" t))
          :marked (vconcat (cl-loop for (start . end) being the intervals property 'face
                                    when (eq (get-text-property start 'face) 'match)
                                    collect (buffer-substring-no-properties start end)))
          :header header-line-format
          :cursor (buffer-substring-no-properties (line-beginning-position) (line-end-position)))))

(defun press (keys)
  "Type KEYS, which are in the notation of `kbd'."
  (execute-kbd-macro (kbd keys)))

(set-language-environment "UTF-8")
(setq locale-coding-system 'utf-8 inhibit-message t enable-local-variables :all enable-local-eval t)
(while t
  (let ((form (read (read-from-minibuffer ""))))
    (accept-process-output nil 0.02)
    (let ((result (condition-case failure (eval form t) (error (error-message-string failure)))))
      (send-string-to-terminal (encode-coding-string (concat (json-encode result) "\n") 'utf-8)))))
